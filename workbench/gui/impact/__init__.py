"""Importing a site, and the Impact panel."""
