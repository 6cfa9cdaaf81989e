# The versions that every scenario of this project runs with.
slurm: "26.11"
