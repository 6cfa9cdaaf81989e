"""Runs the steps of a scenario and checks its expectations and invariants."""
