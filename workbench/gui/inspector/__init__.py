"""One call up close: its Lua C stack, payload, effects and deadline, and the variables of a paused one."""
