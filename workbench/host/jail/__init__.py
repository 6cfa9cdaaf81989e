"""A real `sh` inside bubblewrap, for the command lines that the simulation cannot answer by itself."""
