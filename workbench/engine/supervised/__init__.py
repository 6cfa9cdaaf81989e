"""Runs a simulation in a child process, and explains why if that process hangs or crashes."""
