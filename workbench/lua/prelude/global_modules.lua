-- Maps each of the script's globals to the module that implements it.
local core = ...

-- A global in MODULES is a whole module. A global in MEMBERS is the module's field of the same name.
local MODULES = {
    coroutine = "prelude/coroutine", debug = "prelude/debug", math = "prelude/math", table = "prelude/table",
    slurm = "prelude/slurm", io = "stdlib/io", os = "stdlib/os", print = "stdlib/print",
}
local MEMBERS = {
    next = "prelude/iteration", pairs = "prelude/iteration", tostring = "prelude/addresses",
    getmetatable = "prelude/base", setmetatable = "prelude/base",
    rawget = "prelude/base", rawset = "prelude/base",
    collectgarbage = "prelude/collector", load = "prelude/loading",
    package = "stdlib/package", require = "stdlib/package", dofile = "stdlib/package",
    loadfile = "stdlib/package",
}
if core.version == 51 then
    MEMBERS.loadstring, MEMBERS.module = "prelude/loading", "stdlib/package"
    MEMBERS.getfenv, MEMBERS.setfenv = "prelude/debug51", "prelude/debug51"
    MEMBERS.gcinfo, MEMBERS.newproxy = "prelude/collector", "prelude/collector"
else
    MEMBERS.slurm_backtrace_on_error, MEMBERS.utf8 = "prelude/base", "prelude/base"
end
if core.version == 53 then
    MODULES.bit32, MEMBERS.ipairs = "prelude/bit32", "prelude/base"
elseif core.version == 54 then
    MEMBERS.warn = "prelude/base"
end

-- For each logging function of the `slurm` table: the field that it calls, and the level that it passes.
local LOGGERS = {
    log_error = { "error" }, log_user = { "user_msg" }, log_info = { "log", 0 }, log_verbose = { "log", 1 },
    log_debug = { "log", 2 }, log_debug2 = { "log", 3 }, log_debug3 = { "log", 4 }, log_debug4 = { "log", 5 },
}

return { modules = MODULES, members = MEMBERS, loggers = LOGGERS }
