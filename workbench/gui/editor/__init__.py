"""The editor: tabs for scripts, configuration files and scenarios, with the debugger's marks."""
