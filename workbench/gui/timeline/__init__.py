"""The timeline: a run as spans in lanes, worked out from its events and declarations alone."""
