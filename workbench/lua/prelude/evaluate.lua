-- Evaluates Lua code that the user entered, in the scope of a paused stack frame.
local core = ...
local stack, tracked = core.import("prelude/stack"), core.import("prelude/tracked_tables")
local inspect = core.import("prelude/inspect")
local evaluate = {}
local CHUNK_NAME = "=input"
local INSTRUCTION_LIMIT, INSTRUCTIONS_PER_LINE = 20000000, 40

-- These functions have no side effects, so a watch expression may call them.
local PURE = { [type] = true, [tonumber] = true, [rawequal] = true, [select] = true }
for _, name in ipairs({ "byte", "find", "len", "lower", "match", "sub", "upper" }) do
    PURE[string[name]] = true
end
for _, name in ipairs({ "abs", "ceil", "floor", "max", "min" }) do
    PURE[math[name]] = true
end

local function new_scope(frame, locals)
    local variables, globals = {}, core.version == 51 and frame and getfenv(frame.func) or core.globals
    for _, upvalue in ipairs(frame and inspect.upvalues_of(frame) or {}) do
        variables[upvalue.name], upvalue.is_upvalue = upvalue, true
    end
    for _, variable in ipairs(locals) do
        variables[variable.name] = variable
    end
    if core.version > 51 and variables._ENV then
        globals = variables._ENV.value
    end
    local metatable = {}
    function metatable.__index(_, name)
        if variables[name] then
            return variables[name].value
        end
        return globals[name]
    end
    function metatable.__newindex(_, name, value)
        local variable = variables[name]
        if not variable then
            globals[name] = value
            return
        end
        variable.value, variable.changed = value, true
        if variable.is_upvalue then
            debug.setupvalue(frame.func, variable.index, value)
        end
    end
    tracked.side_effect_free[metatable.__index] = true
    return setmetatable({}, metatable)
end

local function compile(source, scope)
    if string.byte(source) == 27 then
        return nil, "a binary chunk cannot be evaluated"
    elseif core.version > 51 then
        return load(source, CHUNK_NAME, "t", scope)
    end
    local body, message = loadstring(source, CHUNK_NAME)
    return body and setfenv(body, scope), message
end

-- Runs a function with an instruction limit. Returns whether it was stopped for calling an impure function,
-- and its results. It uses a coroutine, because Lua disables hooks in a thread that is paused inside a hook.
local function run_bounded(body, pure_only, varargs)
    local thread, impure, executed = coroutine.create(body), false, 0
    local function count_instructions(instructions)
        executed = executed + instructions
        if executed > INSTRUCTION_LIMIT then
            if coroutine.running() == thread then
                -- Raising at every instruction gets past any pcall.
                debug.sethook(function() error("it runs for too long", 0) end, "", 1)
            end
            error("it runs for too long", 0)
        end
    end
    -- The script's own coroutines have the line hook in place of this one.
    core.on_muted_line = function() count_instructions(INSTRUCTIONS_PER_LINE) end
    debug.sethook(thread, function(event)
        if event == "count" then
            return count_instructions(1000)
        end
        local callee, caller = debug.getinfo(2, "f").func, debug.getinfo(3, "f")
        local allowed = callee == body or PURE[callee] or tracked.side_effect_free[callee]
        if not allowed and (stack.is_script_function(callee) or not caller or caller.func == body) then
            impure = true
            error("impure", 0)
        end
    end, pure_only and "c" or "", 1000)
    local function resume()
        return core.pack(coroutine.resume(thread, core.unpack(varargs, 1, varargs.n)))
    end
    local results = select(2, core.muted_pcall(resume))
    core.on_muted_line = false
    return impure, results
end

-- Returns "impure", or "error" and the error value, or "ok" with a table of results and their count.
function evaluate.run(source, frame_index, statements, pure_only)
    local frame = stack.script_frames(frame_index + 1)[frame_index + 1]
    local locals, varargs = frame and inspect.locals_of(frame) or {}, { n = 0 }
    for _, variable in ipairs(locals) do
        if variable.vararg_index then
            varargs[variable.vararg_index], varargs.n = variable.value, variable.vararg_index
        end
    end
    local scope = new_scope(frame, locals)
    -- The `nil` prevents a tail call, which would hide the caller from the purity check in run_bounded.
    local body, message = compile("return nil, " .. source, scope)
    local first = 3
    if not body and statements then
        first, body, message = 2, compile(source, scope)
    end
    if not body then
        return "error", message, 0
    end
    local impure, results = run_bounded(body, pure_only, varargs)
    for _, variable in ipairs(locals) do
        if variable.changed and frame.thread then
            debug.setlocal(frame.thread, frame.level, variable.index, variable.value)
        elseif variable.changed then
            debug.setlocal(frame.level, variable.index, variable.value)
        end
    end
    if impure then
        return "impure", nil, 0
    elseif not results[1] then
        return "error", results[2], 0
    end
    return "ok", { core.unpack(results, first, results.n) }, math.max(0, results.n - first + 1)
end

-- Calls a user function, such as a stub, and returns the same values as evaluate.run.
function evaluate.apply(body, ...)
    local _, results = run_bounded(function(...) return body(...) end, false, core.pack(...))
    if not results[1] then
        return "error", results[2], 0
    end
    return "ok", { core.unpack(results, 2, results.n) }, results.n - 1
end

return evaluate
