"""What a run says: the console, the log and the problems."""
