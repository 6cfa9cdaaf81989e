"""The debugger's own panels and commands: threads, Lua states, breakpoints, the Lua prompt, what-ifs."""
