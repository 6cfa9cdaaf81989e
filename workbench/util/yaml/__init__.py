"""Reads YAML with libyaml, keeping line numbers and the literal text of each scalar."""
