"""The cluster as trees: its resources and nodes, its jobs, and each host's files."""
