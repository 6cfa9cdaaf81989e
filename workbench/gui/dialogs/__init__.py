"""The few forms that need a window of their own."""
