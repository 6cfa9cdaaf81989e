"""Applies a job update one field at a time, in the order that slurmctld uses."""
