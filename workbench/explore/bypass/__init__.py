"""Finds policy bypasses: requests that a script treats differently although they give the same job."""
