"""Runs a scenario many times with fault injection and different thread orders, and explains the failures."""
