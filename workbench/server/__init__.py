"""The programs that the window runs as child processes, for example for debugging and linting."""
