"""The in-memory file system of each simulated host."""
