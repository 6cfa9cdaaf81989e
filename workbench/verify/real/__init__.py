"""A temporary cluster of real Slurm daemons, isolated from the machine that it runs on."""
