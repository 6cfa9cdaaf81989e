"""Parses and runs shell text: the commands that scripts run, and the batch scripts of jobs."""
