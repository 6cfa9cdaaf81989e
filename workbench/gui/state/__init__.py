"""What the views share: the trace so far, the selection, the breakpoints and the user's preferences."""
