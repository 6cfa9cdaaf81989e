"""What a script touches on a simulated machine: files, commands, users and the log."""
