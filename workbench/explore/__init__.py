"""Plays a scenario many times, with other thread orders and faults, and explains the runs that fail."""
