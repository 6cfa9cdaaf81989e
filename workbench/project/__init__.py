"""Reads a project's files into typed settings, and reports errors with their line numbers."""
