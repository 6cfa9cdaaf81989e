"""Writes and edits scenario files and projects for the user."""
