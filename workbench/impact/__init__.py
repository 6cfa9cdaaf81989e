"""Imports the jobs of a real site, and shows how a new job_submit script would treat them."""
