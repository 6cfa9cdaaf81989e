"""The programs that the window runs as child processes: one each for debugging, linting and exploring."""
