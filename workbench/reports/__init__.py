"""Presents a trace as text or in another format, and compares traces."""
