"""A project's files as typed settings, with errors by line."""
