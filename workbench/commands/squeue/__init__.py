"""The squeue command and its output fields."""
