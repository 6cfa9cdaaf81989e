"""The sacct command, which lists the jobs and steps that slurmdbd has recorded."""
