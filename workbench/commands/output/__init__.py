"""Formats the tables and values that several commands print."""
