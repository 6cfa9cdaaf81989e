"""The Lua libraries that are simulated or replaced: io, os, print, require, luaposix and lua-cjson."""
