"""The simulated cluster: controller, nodes, jobs, resources and Slurm's commands."""
