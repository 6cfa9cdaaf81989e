"""One module for each terminal command. Each imports the engine only when its command runs."""
