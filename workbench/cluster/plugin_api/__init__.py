"""The points at which slurmctld, slurmd and slurmstepd call plugins."""
