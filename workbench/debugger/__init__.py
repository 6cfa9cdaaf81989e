"""The debugger: it pauses and steps a run, inspects its variables and performs actions in it."""
