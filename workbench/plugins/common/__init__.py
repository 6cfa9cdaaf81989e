"""Code that several plugin kinds share."""
