"""The few forms that need a window of their own. Each is imported when it is first wanted."""
