"""One module for each command. Each imports the simulator only when its command runs."""
