"""The scenario file format: its types, reader, writer and JSON Schema."""
