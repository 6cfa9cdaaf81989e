"""Hands a command line to a real shell in the jail, and records the result for replay."""
