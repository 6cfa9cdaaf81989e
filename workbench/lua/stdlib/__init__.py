"""The libraries that reach the simulated machine: io, os, print, require, luaposix and lua-cjson."""
