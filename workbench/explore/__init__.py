"""Play a scenario many times, with other orders and faults."""
