"""Builds a project from the files that an administrator exported from a cluster."""
