"""Small building blocks that the panels share. They know nothing of Slurm."""
