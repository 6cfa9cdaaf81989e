"""Loads scripts into Lua states and calls their hooks."""
