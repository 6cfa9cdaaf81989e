"""What a run leaves behind: its events, the hook declarations, the file format and redaction."""
