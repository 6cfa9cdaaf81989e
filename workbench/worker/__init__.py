"""Child processes: starting them with resource limits, exchanging messages with them, and ending them."""
