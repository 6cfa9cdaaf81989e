"""The window: it shows a trace and sends commands."""
