"""Simulated time, threads and locks. This package does not depend on Slurm's concepts."""

from workbench.sim.scheduler import EPOCH, MILLISECOND, NEVER, SECOND, Sim, SimThread, ThreadKilled, Waits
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
    "Waits",
]
