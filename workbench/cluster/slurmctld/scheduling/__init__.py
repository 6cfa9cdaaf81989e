"""Decides which pending job starts, when, and on which nodes."""
