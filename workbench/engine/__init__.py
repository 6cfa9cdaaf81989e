"""Builds one simulation and runs its scenario."""
