"""The editor: tabs of scripts, configuration and scenarios, with the debugger's marks."""
