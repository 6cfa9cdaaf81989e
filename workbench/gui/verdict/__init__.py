"""The verdict view: what a job_submit or cli_filter script made of one command."""
