"""What the window sends to `child`. It gets a `Result` back now and then, or a `Refusal`."""

from msgspec import Struct

from workbench.trace.model import Setup
from workbench.trace.problems import Problem

CHILD_ARGUMENTS = ("-P", "-m", "workbench.explore.child")  # For Python.


class Commission(Struct):
    setup: Setup
    runs: int
    folder: bytes


class Refusal(Struct, tag=True):
    problem: Problem
