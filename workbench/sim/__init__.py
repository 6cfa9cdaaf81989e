"""Virtual time, simulated threads and locks. Nothing here knows Slurm."""

from workbench.sim.scheduler import EPOCH, MILLISECOND, NEVER, SECOND, Killed, Sim, Thread
from workbench.sim.sync import Lock, Signal, ThreadGroup

__all__ = [
    "EPOCH",
    "MILLISECOND",
    "NEVER",
    "SECOND",
    "Killed",
    "Lock",
    "Signal",
    "Sim",
    "Thread",
    "ThreadGroup",
]
