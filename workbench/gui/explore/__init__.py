"""The Explore panel and its client for the explorer's worker process."""
