"""Virtual time, simulated threads and locks. Nothing here knows Slurm."""

from workbench.sim.scheduler import EPOCH, MILLISECOND, NEVER, SECOND, Sim, SimThread, ThreadKilled
from workbench.sim.sync import Condition, Lock, ThreadGroup

__all__ = [
    "EPOCH",
    "MILLISECOND",
    "NEVER",
    "SECOND",
    "Condition",
    "Lock",
    "Sim",
    "SimThread",
    "ThreadGroup",
    "ThreadKilled",
]
