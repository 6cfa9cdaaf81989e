"""A trace in words or in another format."""
