"""Compiles Lua source to bytecode, and reads and patches that bytecode."""
