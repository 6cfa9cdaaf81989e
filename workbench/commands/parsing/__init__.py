"""Parses command lines, option values and job ids."""
