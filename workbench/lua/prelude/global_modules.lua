-- Which module gives each of the script's globals.
local core = ...

-- Globals that are a whole module, and those that are one of a module's entries.
local MODULES = {
    coroutine = "prelude/coroutine", debug = "prelude/debug", math = "prelude/math", table = "prelude/table",
    slurm = "prelude/slurm", io = "stdlib/io", os = "stdlib/os", print = "stdlib/print",
}
local PARTS = {
    next = "prelude/iteration", pairs = "prelude/iteration", tostring = "prelude/addresses",
    getmetatable = "prelude/base", setmetatable = "prelude/base",
    rawget = "prelude/base", rawset = "prelude/base",
    collectgarbage = "prelude/collector", load = "prelude/loading",
    package = "stdlib/package", require = "stdlib/package", dofile = "stdlib/package",
    loadfile = "stdlib/package",
}
if core.version == 51 then
    PARTS.loadstring, PARTS.getfenv, PARTS.setfenv = "prelude/loading", "prelude/debug51", "prelude/debug51"
    PARTS.gcinfo, PARTS.newproxy, PARTS.module = "prelude/collector", "prelude/collector", "stdlib/package"
else
    PARTS.slurm_backtrace_on_error, PARTS.utf8 = "prelude/base", "prelude/base"
end
if core.version == 53 then
    MODULES.bit32, PARTS.ipairs = "prelude/bit32", "prelude/base"
elseif core.version == 54 then
    PARTS.warn = "prelude/base"
end

return { modules = MODULES, parts = PARTS }
