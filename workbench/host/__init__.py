"""The simulated hosts as a script sees them: files, commands, users and logs."""
