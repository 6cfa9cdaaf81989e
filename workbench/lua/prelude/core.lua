-- The first chunk that every runtime loads. It contains the only bridge to Python, the line hook and the
-- protected calls. The prelude (the files in this folder) is compiled without line numbers and uses Lua's
-- real globals. A script sees only `core.globals`.
local version, seed, memory_limit_kb = ...
local gateway

local error, getinfo, sethook, select = error, debug.getinfo, debug.sethook, select
local core = { version = version, seed = seed, coroutines = {}, userdata_count = 0 }

-- The prelude does not need the real machine. Removing these keeps a bug from exposing it to a script.
os = { date = os.date, time = os.time, difftime = os.difftime }
package.loaded.python = nil
python, io, package, require, module, dofile, loadfile, print = nil

core.unpack = table.unpack or unpack
core.pack = table.pack or function(...)
    return { n = select("#", ...), ... }
end
core.load = loadstring or load

-- The number of lines that may still run before Python is called, and the number that Python last allowed.
local lines_left, granted = 0, 0
local last_line, aborting, gc_has_run
local weak_tables -- This is the module of that name, if the script may have weak tables.

local function handle_reply(budget, error_kind, ...)
    if budget then
        lines_left, granted = budget, budget
    end
    if not error_kind then
        return ...
    elseif error_kind == "abort" then
        -- Every later line raises an error too, so a pcall cannot stop the unwinding.
        aborting, lines_left, granted = true, 0, 0
        error("aborted", 0)
    end
    core.import("prelude/errors")[error_kind](...)
end

local function call_python(name, ...)
    local used = granted - lines_left
    granted = lines_left
    return handle_reply(gateway(name, used, ...))
end

local function check_memory()
    gc_has_run = false
    if collectgarbage("count") <= memory_limit_kb then
        return
    elseif weak_tables then
        weak_tables.collect_invisibly()
    else
        collectgarbage()
    end
    if collectgarbage("count") > memory_limit_kb then -- Only now may finalizers run and weak entries go.
        core.import("prelude/collector").collect()
        if collectgarbage("count") > memory_limit_kb then
            call_python("memory")
        end
    end
end

-- Calls the Python callback with the given name (see scripts/gateway.py).
function core.python(...)
    if gc_has_run then
        check_memory()
    end
    return call_python(...)
end

function core.check_allocation(bytes)
    if bytes > memory_limit_kb * 1024 then
        call_python("memory")
    end
end

-- A few lines can grow a string beyond any limit, so memory is checked after each garbage collection cycle.
local function watch_collector()
    local function cycle_ended()
        gc_has_run, granted, lines_left = true, granted - lines_left, 0
        watch_collector()
    end
    if version == 51 then
        getmetatable(newproxy(true)).__gc = cycle_ended
    else
        setmetatable({}, { __gc = cycle_ended })
    end
end
watch_collector()
if version == 51 then
    -- This makes Lua 5.1 run whole cycles, because its incremental steps do not grow with the amount
    -- allocated.
    collectgarbage("setstepmul", 0)
end

-- A runtime is reused for successive states. These modules are loaded only once, because they keep no data of
-- a state and give no table to a script. All other modules are run again for each state.
local REUSABLE = {
    ["prelude/errors"] = true, ["prelude/key_order"] = true, ["prelude/iteration"] = true,
    ["prelude/current_line"] = true, ["prelude/global_modules"] = true, ["prelude/sort"] = true,
    ["prelude/stack"] = true, ["prelude/tracked_tables"] = true, ["prelude/flat_tables"] = true,
}
local api = {}
local chunks, reusable, modules = {}, { ["prelude/core"] = api }, {}

local function load_chunk(name)
    chunks[name] = chunks[name] or core.load(call_python("import", name)) or error("C stack overflow", 0)
    return chunks[name]
end

function core.import(name)
    local module = reusable[name] or modules[name]
    if not module then
        module = load_chunk(name)(core)
        if REUSABLE[name] then
            reusable[name] = module
        else
            modules[name] = module
        end
    end
    return module
end

-- These functions of other modules are available as `core.NAME`. A module is loaded on first use.
local HELPERS = {
    fail = "errors", bad_argument = "errors", type_error = "errors", check_string = "errors",
    check_number = "errors", check_integer = "errors", check_type = "errors", rethrow = "errors",
    tostring = "addresses", address = "addresses", userdata = "collector", compile = "loading",
}
setmetatable(core, {
    __index = function(_, name)
        return HELPERS[name] and core.import("prelude/" .. HELPERS[name])[name]
    end,
})
core.muted, core.on_muted_line, core.call = false, false, false
core.weak_tables, core.collector_stopped = false, false

-- Looking up the file of a line costs more than the rest of the hook. It is therefore done only if a state
-- has several chunks, and then only on lines with a breakpoint and on the first lines of each call.
local TRACKED_LINES = 2000
local MAX_HITS = 1000
-- A line is handled once `lines_left` is at most its entry in `thresholds`. One comparison then checks both
-- the budget and the breakpoints. This matters: each instruction of the hook adds 2% to a busy script's time.
local ALWAYS = math.huge
local EVERY_LINE = { __index = function() return ALWAYS end }
local DEFAULT_ZERO = { __index = function(lines, line) lines[line] = 0 return 0 end }
local NO_LINES = setmetatable({}, DEFAULT_ZERO)
local break_lines, break_thresholds = {}, NO_LINES
local thresholds = break_thresholds
local main_source, several_chunks, tracked_source, tracked_line
local to_track = 0
local hits -- While coverage is collected, this holds the hit counts by source and line.

local function update_thresholds()
    thresholds = (hits or to_track > 0 or weak_tables) and setmetatable({}, EVERY_LINE) or break_thresholds
end

function core.prepare_for_weak_tables(bytecode)
    if not weak_tables and string.find(bytecode, "__mode", 1, true) then
        weak_tables = core.import("prelude/weak_tables")
        core.weak_tables = weak_tables
        update_thresholds()
    end
end

function core.chunk_added()
    if not several_chunks then
        several_chunks, to_track, tracked_source, tracked_line = true, TRACKED_LINES, main_source, last_line
        update_thresholds()
    end
end

-- Slurm's deadline is a hook of the calling thread, which a coroutine inherits when it is created. This table
-- holds the threads that do not have it. `core` stands for the main thread.
core.without_deadline = setmetatable({}, { __mode = "k" })
local instructions = 0 -- The script's VM instructions since Python asked for them to be counted.

function core.running_thread()
    return core.coroutines[#core.coroutines] or core
end

local function handle_line(line)
    if weak_tables then
        weak_tables.before_line()
        if lines_left > 0 and to_track == 0 and not hits and not break_lines[line] then
            return
        end
    end
    if aborting then
        error("aborted", 0)
    elseif core.muted then
        return core.on_muted_line and core.on_muted_line()
    end
    local source = several_chunks and getinfo(3, "S").source or main_source
    if to_track > 0 then
        if string.byte(source) == 64 then -- The name of a file's chunk starts with "@".
            tracked_source, tracked_line = source, line
        end
        to_track = to_track - 1
        if to_track == 0 then
            update_thresholds()
        end
    end
    if hits then
        local lines = hits[source]
        if not lines then
            lines = {}
            hits[source] = lines
        end
        local count = lines[line] or 0
        if count < MAX_HITS then
            lines[line] = count + 1
        elseif not several_chunks and not weak_tables and not break_lines[line] then
            thresholds[line] = 0 -- Stop counting this line, so that it runs at full speed.
        end
    end
    if lines_left <= 0 or break_lines[line] then
        check_memory()
        local verdict = call_python("line", source, line, instructions,
            not core.without_deadline[core.running_thread()])
        if verdict == "count" then
            sethook(core.hook, "l", 1)
        elseif verdict == "timeout" then
            sethook(core.hook, "l")
            error("timed out", 4) -- Like Slurm's hook, this blames the caller of the running function.
        end
    end
end

local function hook(event, line)
    if line then
        last_line = line
        local remaining = lines_left - 1
        lines_left = remaining
        if remaining <= thresholds[line] then
            handle_line(line)
        end
    elseif event == "count" and not core.muted and getinfo(2, "l").currentline > 0 then
        instructions = instructions + 1
    end
end
core.hook = hook

local function unmute(was_muted, line, was_left, was_granted, ...)
    core.muted, last_line = was_muted, line
    if not aborting then
        lines_left, granted = was_left, was_granted
    end
    return ...
end

-- A protected call whose lines are not counted as steps and record no events.
function core.muted_pcall(...)
    local was_muted = core.muted
    local was_left, was_granted = lines_left, granted
    core.muted, lines_left, granted = true, 0, 0
    return unmute(was_muted, last_line, was_left, was_granted, pcall(...))
end

local observed = {}
-- Reports evidence for a finding to Python, at most once for each line of a call.
function core.observe(what, name, detail)
    if not core.muted then
        local key = what .. name .. (last_line or 0)
        if not observed[key] then
            observed[key] = true
            call_python("observe", what, name, detail)
        end
    end
end

local function on_error(message)
    if not aborting then
        if type(message) == "string" then
            local ok, located = pcall(function()
                return core.import("prelude/errors").add_position(message)
            end)
            message = ok and located or message
        end
        local is_text = type(message) == "string" or type(message) == "number"
        pcall(call_python, "failed", is_text and message .. "" or nil)
    end
    return message
end

local function protected(body, ...)
    if type(body) ~= "function" or version == 51 and getinfo(body, "S").what == "C" then
        return pcall(body, ...)
    elseif version > 51 then
        return xpcall(body, on_error, ...)
    end
    local arguments, results = core.pack(...), nil
    local ok, message = xpcall(function()
        results = core.pack(body(core.unpack(arguments, 1, arguments.n)))
    end, on_error)
    if ok then
        return true, core.unpack(results, 1, results.n)
    end
    return false, message
end

local function end_run(...)
    sethook()
    local used, source, line = granted - lines_left, main_source, last_line
    if several_chunks then
        source, line = to_track > 0 and tracked_source, tracked_line
    end
    lines_left, granted, aborting, core.call = 0, 0, false, false
    return used, source, line, ...
end

-- Runs a function with the line hook on. Returns the number of lines not yet reported to Python, the source
-- and number of the last line, and then the results of pcall.
function api.run(budget, call, body, ...)
    lines_left, granted, last_line, observed, core.call = budget, budget, nil, {}, call or false
    instructions, core.without_deadline[core] = 0, nil
    if several_chunks then
        to_track, tracked_source = TRACKED_LINES, nil
        update_thresholds()
    end
    sethook(hook, "l")
    return end_run(protected(body, ...))
end

-- Python's answers for the fields of the `slurm` table, by plugin kind. They are the same in every state, unless
-- the plugin adds fields of its own. Such a state has no `plugin_kind`.
local slurm_fields = {}

function api.begin_state(new_gateway, state_id, plugin_kind)
    core.known_slurm_fields = false
    if plugin_kind then
        slurm_fields[plugin_kind] = slurm_fields[plugin_kind] or {}
        core.known_slurm_fields = slurm_fields[plugin_kind]
    end
    gateway, core.state_id, core.default_environment = new_gateway, state_id, false
    break_lines, break_thresholds, hits, several_chunks, to_track = {}, NO_LINES, nil, false, 0
    update_thresholds()
    if version == 51 then -- Lua 5.1 cannot load a module while it handles a C stack overflow.
        for _, name in ipairs({ "errors", "evaluate", "inspect", "key_order", "current_line", "stack" }) do
            load_chunk("prelude/" .. name)
        end
    end
end

local MAX_REUSE_KB = 1024

-- Ends the state, and returns whether the runtime can be reused. `core.tainted` is set if the script may have
-- changed something that the next state would see.
function api.end_state()
    if modules["prelude/collector"] then
        modules["prelude/collector"].release()
    end
    if weak_tables then
        collectgarbage("restart")
    end
    weak_tables, core.weak_tables, core.collector_stopped = nil, false, false
    gateway, modules, core.globals = nil, {}, nil
    return not core.tainted and collectgarbage("count") < MAX_REUSE_KB
end

function core.disconnect()
    gateway = nil
end

local last_bytecode, last_script, last_had_weak_tables

-- Without `bytecode`, this returns the same script as the last time.
function api.load_script(bytecode, source)
    bytecode = bytecode or last_bytecode
    main_source = source
    core.import("prelude/globals")
    if bytecode ~= last_bytecode or last_had_weak_tables then
        core.prepare_for_weak_tables(bytecode)
        last_had_weak_tables = weak_tables ~= nil
    end
    if bytecode ~= last_bytecode then
        last_bytecode, last_script = bytecode, core.load(bytecode)
    end
    if version == 51 then
        return setfenv(last_script, core.globals)
    end
    local environment = core.globals
    debug.upvaluejoin(last_script, 1, function() return environment end, 1)
    return last_script
end

function api.set_breakpoints(lines)
    break_lines, break_thresholds = lines, setmetatable({}, DEFAULT_ZERO)
    for line in next, lines do
        break_thresholds[line] = ALWAYS
    end
    update_thresholds()
end

-- Returns the hit counts so far, and starts counting from zero.
function api.take_coverage()
    local counts = hits
    hits = {}
    update_thresholds()
    return counts
end

-- Lets the script continue after code that the user typed was aborted.
function api.clear_abort()
    aborting = false
end

api.tonumber = tonumber

-- Python calls every function of the prelude through this one.
return function(module, name, ...)
    return (reusable[module] or modules[module] or core.import(module))[name](...)
end
