"""The releases of Slurm that the workbench simulates, and everything that differs between them.

Only this package compares versions. Other code asks a `Release` whether it has a behaviour or a name.
"""

from workbench.slurm.releases.behaviours import Behaviour
from workbench.slurm.releases.names import availability, slurm_table_of, varying_names
from workbench.slurm.releases.release import (
    DEFAULT_RELEASE,
    RELEASES,
    Release,
    UnknownRelease,
    parse_release,
)

__all__ = [
    "DEFAULT_RELEASE",
    "RELEASES",
    "Behaviour",
    "Release",
    "UnknownRelease",
    "availability",
    "parse_release",
    "slurm_table_of",
    "varying_names",
]
