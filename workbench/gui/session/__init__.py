"""The window's side of a run: the link to the engine, the open project, stepping and going back."""
