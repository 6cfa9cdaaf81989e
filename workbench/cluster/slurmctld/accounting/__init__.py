"""Applies the accounting database to jobs: their account and QOS, partition access lists and limits."""
