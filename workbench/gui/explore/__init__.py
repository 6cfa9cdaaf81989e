"""The explorer in the window."""
