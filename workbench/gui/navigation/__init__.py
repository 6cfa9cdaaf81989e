"""Searching the project, and the commands that follow or rename a name in Lua code."""
