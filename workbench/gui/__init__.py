"""The desktop application, which displays a trace and sends the debugger's commands to the worker process."""
