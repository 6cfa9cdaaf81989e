-- The script's debug library. It gives access only to the script's functions and frames, not the prelude's.
local core = ...
local stack, tracked = core.import("prelude/stack"), core.import("prelude/tracked_tables")
core.tainted = true -- This library can set the metatable of a whole type.
local library = { getuservalue = debug.getuservalue, setuservalue = debug.setuservalue }

-- Parses the optional thread argument. Returns the number of arguments that it takes up (0 or 1), and the
-- coroutine unless it is the running one.
local function parse_thread(first)
    if type(first) ~= "thread" then
        return 0, nil
    end
    return 1, first ~= coroutine.running() and first or nil
end

local FIELDS = {
    S = { "source", "short_src", "what", "linedefined", "lastlinedefined" }, l = { "currentline" },
    n = { "name", "namewhat" }, u = { "nups", "nparams", "isvararg" }, t = { "istailcall" }, f = { "func" },
    L = { "activelines" }, r = { "ftransfer", "ntransfer" },
}

function library.getinfo(...)
    local skip, thread = parse_thread(...)
    local subject, options = select(skip + 1, ...)
    options = options == nil and (core.version == 51 and "flnSu" or "flnStu")
        or core.check_string(skip + 2, "debug.getinfo", ...)
    if string.find(options, ">", 1, true) or not pcall(debug.getinfo, 1, options) then
        core.bad_argument(skip + 2, "debug.getinfo", "invalid option")
    end
    local info
    if type(subject) ~= "function" then
        local level = core.check_integer(skip + 1, "debug.getinfo", ...)
        info = stack.visible_frames(thread, level + 1)[level + 1]
        if not info then
            return nil
        elseif info.level and string.find(options, "L", 1, true) then
            info.activelines = debug.getinfo(info.func, "L").activelines
        end
    elseif stack.is_script_function(subject) then
        info = debug.getinfo(subject, options)
        info.nups = info.nups and stack.upvalue_count(subject)
        return info
    else
        info = stack.as_c_function({})
        info.func = subject
    end
    local result = {}
    for option in string.gmatch(options, ".") do
        for _, field in ipairs(FIELDS[option]) do
            result[field] = info[field]
        end
    end
    return result
end

local function describe_function(frame)
    if frame.namewhat ~= "" then
        local kind = (core.version == 51 or frame.namewhat == "global") and "function" or frame.namewhat
        return "in " .. kind .. " '" .. frame.name .. "'"
    elseif frame.what == "main" then
        return "in main chunk"
    elseif frame.what == "Lua" then
        local globals = core.version > 51 and tracked.contents(core.globals, true) or {}
        for name, value in core.library("pairs")(globals) do
            if rawequal(value, frame.func) and type(name) == "string" then
                return "in function '" .. name .. "'"
            end
        end
        return "in function <" .. frame.short_src .. ":" .. frame.linedefined .. ">"
    end
    return core.version == 51 and "?" or "in ?"
end

local TRACEBACK_FRAMES = 22

function library.traceback(...)
    local skip, thread = parse_thread(...)
    local message, level = select(skip + 1, ...)
    local given = message ~= nil or core.version == 51 and select("#", ...) > skip
    if given and type(message) ~= "string" and type(message) ~= "number" then
        return message
    end
    level = level == nil and (thread and 0 or 1) or core.check_integer(skip + 2, "debug.traceback", ...)
    local lines = { (given and message .. "\n" or "") .. "stack traceback:" }
    local frames = stack.visible_frames(thread, level + TRACEBACK_FRAMES + 1)
    for index = math.max(level, 0) + 1, math.min(#frames, level + TRACEBACK_FRAMES) do
        local frame = frames[index]
        local line = frame.currentline > 0 and frame.currentline .. ":" or ""
        lines[#lines + 1] = frame.short_src .. ":" .. line .. " " .. describe_function(frame)
        lines[#lines + 1] = frame.istailcall and "(...tail calls...)" or nil
    end
    lines[#lines + 1] = #frames > level + TRACEBACK_FRAMES and "..." or nil
    return table.concat(lines, "\n\t")
end

-- Implements getlocal and setlocal. Temporaries are hidden, because they can contain the prelude's values. A
-- loop's internal variables cannot be read or set, because Lua does not check their types.
local function access_local(name, is_write, ...)
    local skip, thread = parse_thread(...)
    local level, index = core.check_integer(skip + 1, name, ...), core.check_integer(skip + 2, name, ...)
    local frame = stack.visible_frames(thread, level + 1)[level + 1]
    if not frame then
        core.bad_argument(skip + 1, name, "level out of range")
    elseif not frame.level or index == 0 or index < 0 and core.version == 51 or math.abs(index) > 1e6 then
        return nil
    end
    local arguments = thread and { thread, frame.level, index } or { frame.level, index }
    local variable, value = debug.getlocal(core.unpack(arguments))
    if not variable or index > 0 and string.find(variable, "temporary)", 1, true) then
        return nil
    elseif string.find(variable, "^%(for") then
        return not is_write and variable or nil, nil
    elseif is_write then
        local count = #arguments + 1
        arguments[count] = select(skip + 3, ...)
        return (debug.setlocal(core.unpack(arguments, 1, count)))
    end
    return variable, value
end

function library.getlocal(...)
    local subject, index = select(parse_thread(...) + 1, ...)
    if type(subject) == "function" and core.version > 51 then
        return core.rethrow("debug.getlocal", pcall(debug.getlocal, subject, index))
    end
    local name, value = access_local("debug.getlocal", false, ...)
    if name then
        return name, value
    end
    return nil
end

function library.setlocal(...)
    return (access_local("debug.setlocal", true, ...))
end

for _, name in ipairs({ "getupvalue", "setupvalue", "upvalueid", "upvaluejoin" }) do
    library[name] = debug[name] and function(...)
        local body = core.check_type(1, "debug." .. name, "function", ...)
        local other = name == "upvaluejoin" and core.check_type(3, "debug." .. name, "function", ...) or body
        if stack.is_script_function(body) and stack.is_script_function(other) then
            local arguments = core.pack(...)
            for position = 2, name == "upvaluejoin" and 4 or 2, 2 do
                if arguments[position] == stack.upvalue_count(arguments[position - 1]) + 1 then
                    arguments[position] = arguments[position] + 1 -- This skips the compiler's own upvalue.
                end
            end
            return core.rethrow("debug." .. name, pcall(debug[name], core.unpack(arguments, 1, arguments.n)))
        end
    end
end

function library.getmetatable(...)
    if select("#", ...) > 0 and tracked.is_tracked((...)) then
        return nil
    end
    return core.rethrow("debug.getmetatable", pcall(debug.getmetatable, ...))
end

function library.setmetatable(...)
    local value, metatable = ...
    if tracked.is_tracked(value) then
        tracked.untrack(value)
    end
    local result = core.rethrow("debug.setmetatable", pcall(debug.setmetatable, ...))
    if metatable and core.weak_tables then
        core.weak_tables.add_metatable(metatable)
    end
    local can_have_finalizer = type(value) == "userdata" or type(value) == "table" and core.version > 51
    if can_have_finalizer and metatable and rawget(metatable, "__gc") ~= nil then
        core.import("prelude/collector").pin(value)
    end
    return result
end

local registry = {}
function library.getregistry()
    core.observe("not-modelled", "debug.getregistry", "it returns an empty table")
    return registry
end

-- Any call of sethook replaces the hook with which Slurm enforces a deadline.
function library.sethook(...)
    local skip, thread = parse_thread(...)
    core.without_deadline[thread or core.running_thread()] = true
    if select(skip + 1, ...) ~= nil then
        core.observe("not-modelled", "debug.sethook", "the debug hook is never called")
    end
end

function library.gethook(...)
    local _, thread = parse_thread(...)
    local interval = not core.without_deadline[thread or core.running_thread()] and core.python("deadline")
    if interval then
        return "external hook", "", interval
    elseif core.version == 54 then
        return nil
    end
    return nil, "", 0
end

function library.debug()
    core.observe("not-modelled", "debug.debug", "it returns immediately")
end

if core.version == 51 then
    local environments = core.import("prelude/debug51")
    library.getfenv, library.setfenv = environments.get, environments.set
end

return library
