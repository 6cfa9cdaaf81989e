"""Slurm's commands. They parse their arguments, send requests to the controller and print the answers."""
