"""The state that the views share: the trace, the selection, the breakpoints and the user's preferences."""
