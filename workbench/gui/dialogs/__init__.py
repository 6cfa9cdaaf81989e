"""The dialogs for exporting a trace, creating a project, saving a scenario and submitting a job."""
