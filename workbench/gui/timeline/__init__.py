"""The timeline, which shows a run as spans in lanes. It needs only the run's events and declarations."""
