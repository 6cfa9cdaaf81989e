"""The names of the faults that the explorer can inject."""

from typing import Literal

FaultName = Literal["cancel", "requeue", "restart", "crash", "node-down", "command-fails", "command-slow"]
