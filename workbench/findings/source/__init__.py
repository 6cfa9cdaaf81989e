"""Reads a script without running it, and follows its values from the hooks to where they are used."""
