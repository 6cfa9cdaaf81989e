"""Writes results to the terminal, as text or JSON, and to trace files."""
