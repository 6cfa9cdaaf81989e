"""Turns a path into a checked project that is ready to run."""
