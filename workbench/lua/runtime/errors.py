"""The exceptions with which Python code that a script calls can fail."""


class ScriptError(Exception):
    """Becomes a Lua error at the script's line, as from `luaL_error`."""


class UnlocatedError(ScriptError):
    """Becomes a Lua error without a file name and line in front."""


class BadArgument(Exception):
    """Becomes Lua's "bad argument #N to 'NAME' (WHY)" at the script's line."""

    def __init__(self, position: int, why: str) -> None:
        super().__init__(position, why)
        self.position = position
        self.why = why


class ScriptLimitExceeded(Exception):
    """Ends the call as a failure with this message. No `pcall` catches it."""


class OutOfMemory(ScriptLimitExceeded):
    """The state uses more memory than the scenario allows."""


class ScriptExit(Exception):
    """The script ended its process."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the script called os.exit({status}), which ends the process that runs it")
        self.status = status
