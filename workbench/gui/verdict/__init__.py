"""The Verdict panel, which shows how a job_submit or cli_filter script handled a command."""
