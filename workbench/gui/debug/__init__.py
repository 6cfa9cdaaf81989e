"""The debugger's panels and commands: threads, Lua states, breakpoints, the Lua prompt and what-ifs."""
