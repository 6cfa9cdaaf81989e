"""The window's side of a run: the connection to the worker process, the open project and the debugger."""
