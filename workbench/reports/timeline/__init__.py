"""The lanes, spans and time axis of the timeline, which the window and the HTML report both draw."""
