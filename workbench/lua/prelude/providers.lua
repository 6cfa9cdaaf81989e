-- Which module gives each of the script's globals.
local core = ...

-- Globals that are a whole module, and those that are one of a module's entries.
local MODULES = {
    coroutine = "prelude/coroutine", debug = "prelude/debug", math = "prelude/math", table = "prelude/table",
    slurm = "prelude/slurm", io = "machine/io", os = "machine/os", print = "machine/print",
}
local PARTS = {
    next = "prelude/order", pairs = "prelude/order", tostring = "prelude/addresses",
    getmetatable = "prelude/raw", setmetatable = "prelude/raw",
    rawget = "prelude/raw", rawset = "prelude/raw",
    collectgarbage = "prelude/collector", load = "prelude/loading",
    package = "machine/package", require = "machine/package", dofile = "machine/package",
    loadfile = "machine/package",
}
if core.version == 51 then
    PARTS.loadstring, PARTS.getfenv, PARTS.setfenv = "prelude/loading", "prelude/debug51", "prelude/debug51"
    PARTS.gcinfo, PARTS.newproxy, PARTS.module = "prelude/collector", "prelude/collector", "machine/package"
else
    PARTS.slurm_backtrace_on_error, PARTS.utf8 = "prelude/raw", "prelude/raw"
end
if core.version == 53 then
    MODULES.bit32, PARTS.ipairs = "prelude/bit32", "prelude/raw"
elseif core.version == 54 then
    PARTS.warn = "prelude/raw"
end

return { modules = MODULES, parts = PARTS }
