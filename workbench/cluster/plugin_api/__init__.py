"""The callbacks through which slurmctld, slurmd and slurmstepd call plugins."""
