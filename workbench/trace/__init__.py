"""The record of a run: its events, the trace file format, an index of the events, and redaction."""
