-- The first chunk of every runtime: the one door to Python, the line hook, and protected calls.
-- The prelude is compiled without line numbers and keeps the real globals; scripts get `core.globals`.
local version, seed, memory_limit_kb = ...
local gateway

local error, getinfo, sethook, select = error, debug.getinfo, debug.sethook, select
local core = { version = version, seed = seed, coroutines = {}, userdata_made = 0 }

-- Nothing in here needs the real machine, so a slip in the prelude has nothing to hand out.
os = { date = os.date, time = os.time, difftime = os.difftime }
package.loaded.python = nil
python, io, package, require, module, dofile, loadfile, print = nil

core.unpack = table.unpack or unpack
core.pack = table.pack or function(...)
    return { n = select("#", ...), ... }
end
core.load = loadstring or load

-- Lines that may run before Python must hear of them, and how many that was to begin with.
local left, granted = 0, 0
local last_line, aborting, collected

local function answer(budget, trouble, ...)
    if budget then
        left, granted = budget, budget
    end
    if not trouble then
        return ...
    elseif trouble == "abort" then
        -- From now on every line raises, so no pcall can hold the unwinding up.
        aborting, left, granted = true, 0, 0
        error("aborted", 0)
    end
    core.import("prelude/errors")[trouble](...)
end

local function ask(name, ...)
    local used = granted - left
    granted = left
    return answer(gateway(name, used, ...))
end

local function check_memory()
    collected = false
    if collectgarbage("count") > memory_limit_kb then
        core.import("prelude/collector").collect()
        if collectgarbage("count") > memory_limit_kb then
            ask("memory")
        end
    end
end

function core.python(...)
    if collected then
        check_memory()
    end
    return ask(...)
end

function core.reserve(bytes)
    if bytes > memory_limit_kb * 1024 then
        ask("memory")
    end
end

-- A few lines can double a string past any limit, so each cycle of the collector asks for a check.
local function watch_collector()
    local function cycle_ended()
        collected, granted, left = true, granted - left, 0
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
    collectgarbage("setstepmul", 0) -- Whole cycles: its steps do not grow with what was allocated.
end

-- A runtime serves one state after another. These modules keep nothing of a state and hand a script no
-- table, so they last; the others are run anew for each.
local LASTING = {
    ["prelude/errors"] = true, ["prelude/keys"] = true, ["prelude/order"] = true, ["prelude/place"] = true,
    ["prelude/providers"] = true, ["prelude/sort"] = true, ["prelude/stack"] = true, ["prelude/veils"] = true,
}
local entries = {}
local chunks, lasting, modules = {}, { ["prelude/core"] = entries }, {}

local function chunk_of(name)
    chunks[name] = chunks[name] or core.load(ask("import", name)) or error("C stack overflow", 0)
    return chunks[name]
end

function core.import(name)
    local module = lasting[name] or modules[name]
    if not module then
        module = chunk_of(name)(core)
        if LASTING[name] then
            lasting[name] = module
        else
            modules[name] = module
        end
    end
    return module
end

local HELPERS = {
    fail = "errors", bad_argument = "errors", type_error = "errors", check_string = "errors",
    check_number = "errors", check_integer = "errors", check_type = "errors", relay = "errors",
    tostring = "addresses", address = "addresses", userdata = "collector", compile = "loading",
}
setmetatable(core, {
    __index = function(_, name)
        return HELPERS[name] and core.import("prelude/" .. HELPERS[name])[name]
    end,
})
core.muted, core.muted_line, core.call = false, false, false

-- Asking Lua which file a line is in costs more than the rest of the hook. It is done only once a state
-- has several chunks: on marked lines, and on the first lines of each call.
local TRACKED_LINES = 2000
local COUNTED_HITS = 1000
-- A line is attended to once no more lines are left than `marks` has for it. One comparison then does for
-- both the budget and the marks, and each instruction of the hook costs a fiftieth of a busy script's time.
local MARKED = math.huge
local EVERY_LINE = { __index = function() return MARKED end }
local OTHER_LINES = { __index = function(lines, line) lines[line] = 0 return 0 end }
local NO_MARKS = setmetatable({}, OTHER_LINES)
local break_lines, break_marks = {}, NO_MARKS
local marks = break_marks
local main_source, several_chunks, tracked_source, tracked_line
local to_track = 0
local hits -- By source and line, while coverage is collected.

local function mark()
    marks = (hits or to_track > 0) and setmetatable({}, EVERY_LINE) or break_marks
end

function core.chunk_added()
    if not several_chunks then
        several_chunks, to_track, tracked_source, tracked_line = true, TRACKED_LINES, main_source, last_line
        mark()
    end
end

local function attend(line)
    if aborting then
        error("aborted", 0)
    elseif core.muted then
        return core.muted_line and core.muted_line()
    end
    local source = several_chunks and getinfo(3, "S").source or main_source
    if to_track > 0 then
        if string.byte(source) == 64 then -- "@": a file
            tracked_source, tracked_line = source, line
        end
        to_track = to_track - 1
        if to_track == 0 then
            mark()
        end
    end
    if hits then
        local lines = hits[source]
        if not lines then
            lines = {}
            hits[source] = lines
        end
        local count = lines[line] or 0
        if count < COUNTED_HITS then
            lines[line] = count + 1
        elseif not several_chunks and not break_lines[line] then
            marks[line] = 0 -- A hot line goes back to full speed.
        end
    end
    if left <= 0 or break_lines[line] then
        check_memory()
        if ask("line", source, line) then
            error("timed out", 4) -- As from Slurm's hook: at the caller of the running function.
        end
    end
end

local function hook(_, line)
    if line then
        last_line = line
        local now_left = left - 1
        left = now_left
        if now_left <= marks[line] then
            attend(line)
        end
    end
end
core.hook = hook

local function unmute(was_muted, line, was_left, was_granted, ...)
    core.muted, last_line = was_muted, line
    if not aborting then
        left, granted = was_left, was_granted
    end
    return ...
end

-- A protected call whose lines are no steps and leave no evidence.
function core.unseen(...)
    local was_muted = core.muted
    local was_left, was_granted = left, granted
    core.muted, left, granted = true, 0, 0
    return unmute(was_muted, last_line, was_left, was_granted, pcall(...))
end

local observed = {}
function core.observe(what, name, detail)
    if not core.muted then
        local key = what .. name .. (last_line or 0)
        if not observed[key] then
            observed[key] = true
            ask("observe", what, name, detail)
        end
    end
end

local function on_error(problem)
    if not aborting then
        if type(problem) == "string" then
            local ok, placed = pcall(function() return core.import("prelude/errors").placed(problem) end)
            problem = ok and placed or problem
        end
        local is_text = type(problem) == "string" or type(problem) == "number"
        pcall(ask, "failed", is_text and problem .. "" or nil)
    end
    return problem
end

local function protected(body, ...)
    if type(body) ~= "function" then
        return pcall(body, ...)
    elseif version > 51 then
        return xpcall(body, on_error, ...)
    end
    local arguments, results = core.pack(...), nil
    local ok, problem = xpcall(function()
        results = core.pack(body(core.unpack(arguments, 1, arguments.n)))
    end, on_error)
    if ok then
        return true, core.unpack(results, 1, results.n)
    end
    return false, problem
end

local function leave(...)
    sethook()
    local used, source, line = granted - left, main_source, last_line
    if several_chunks then
        source, line = to_track > 0 and tracked_source, tracked_line
    end
    left, granted, aborting, core.call = 0, 0, false, false
    return used, source, line, ...
end

-- Returns the lines not yet reported, the last line's source and number, and what pcall would.
function entries.run(budget, call, body, ...)
    left, granted, last_line, observed, core.call = budget, budget, nil, {}, call or false
    if several_chunks then
        to_track, tracked_source = TRACKED_LINES, nil
        mark()
    end
    sethook(hook, "l")
    return leave(protected(body, ...))
end

function entries.begin(new_gateway, serial)
    gateway, core.serial, core.default_environment = new_gateway, serial, false
    break_lines, break_marks, hits, several_chunks, to_track = {}, NO_MARKS, nil, false, 0
    mark()
    if version == 51 then -- It can load nothing while it handles an overflow of the C stack.
        for _, name in ipairs({ "errors", "evaluate", "inspect", "keys", "place", "stack" }) do
            chunk_of("prelude/" .. name)
        end
    end
end

local KEPT_KB = 1024

-- Whether the runtime can serve another state. `core.spent` says that this one may have left a mark on it.
function entries.finish()
    if modules["prelude/collector"] then
        modules["prelude/collector"].release()
    end
    gateway, modules, core.globals = nil, {}, nil
    return not core.spent and collectgarbage("count") < KEPT_KB
end

function core.shut()
    gateway = nil
end

local last_bytecode, last_script

function entries.open(bytecode, source)
    main_source = source
    core.import("prelude/globals")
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

function entries.break_at(lines)
    break_lines, break_marks = lines, setmetatable({}, OTHER_LINES)
    for line in next, lines do
        break_marks[line] = MARKED
    end
    mark()
end

-- Starts counting lines afresh, and gives the counts so far.
function entries.cover()
    local so_far = hits
    hits = {}
    mark()
    return so_far
end

-- What was aborted was only text that the user typed.
function entries.recover()
    aborting = false
end

entries.tonumber = tonumber

-- Python's way in.
return function(module, name, ...)
    return core.import(module)[name](...)
end
