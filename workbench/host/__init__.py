"""What a script touches on a simulated machine: files, commands, users and the log."""

from workbench.host.files import FileTree
from workbench.host.limits import LimitExceeded
from workbench.host.machines import Machines, Moment

__all__ = ["FileTree", "LimitExceeded", "Machines", "Moment"]
