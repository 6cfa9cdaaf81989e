"""The panels that show the cluster as trees: resources and nodes, jobs, project files and host files."""
