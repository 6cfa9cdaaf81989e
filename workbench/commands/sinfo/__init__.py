"""The sinfo command and its output fields."""
