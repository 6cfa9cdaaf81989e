"""Small widgets that the panels share. They contain no Slurm logic."""
