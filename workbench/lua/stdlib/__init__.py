"""The Lua libraries that are simulated or replaced: io, os, print, require, and modules such as luaposix."""
