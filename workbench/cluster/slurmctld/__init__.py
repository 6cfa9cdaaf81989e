"""The controller daemon: submission, the lifecycle of a job, and administrative changes."""
