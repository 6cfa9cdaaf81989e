"""Finds the secrets in a trace and replaces them with placeholders."""
