"""The exceptions that Python callbacks raise to report an error to a Lua script or to end its call."""


class ScriptError(Exception):
    """An error that the script receives with its file and line in front, as from `luaL_error`."""


class UnlocatedError(ScriptError):
    """An error that the script receives without a file and line in front."""


class BadArgument(Exception):
    """An error that the script receives as Lua's "bad argument #N to 'NAME' (REASON)"."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(position, reason)
        self.position = position
        self.reason = reason


class ScriptLimitExceeded(Exception):
    """The script exceeded one of the workbench's limits. The call fails, and `pcall` cannot catch this."""


class OutOfMemory(ScriptLimitExceeded):
    """The state uses more memory than the scenario allows."""


class ScriptExit(Exception):
    """The script ended its process."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the script called os.exit({status})")
        self.status = status


class ProcessCrash(ScriptExit):
    """The script reached a bug in Slurm that ends the process with a segmentation fault."""

    def __init__(self, reason: str) -> None:
        super().__init__(0)
        self.args = (reason,)
