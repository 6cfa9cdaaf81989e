"""The Lua interpreter, the values that pass in and out of it, and the tracking of the lines that it runs."""
