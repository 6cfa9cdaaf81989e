-- The script's coroutines: each gets the line hook, and `core.coroutines` lists those now running.
local core = ...
local running = core.coroutines

local library = {
    close = coroutine.close, isyieldable = coroutine.isyieldable, running = coroutine.running,
    status = coroutine.status, yield = coroutine.yield,
}

local function create(name, ...)
    local thread = core.rethrow(name, pcall(coroutine.create, ...))
    debug.sethook(thread, core.hook, "l")
    return thread
end

local function resumed(depth, ...)
    running[depth] = nil
    return ...
end

local function resume(thread, ...)
    local depth = #running + 1
    running[depth] = thread
    return resumed(depth, coroutine.resume(thread, ...))
end

function library.create(...)
    local thread = create("coroutine.create", ...)
    return thread
end

function library.resume(...)
    if type((...)) ~= "thread" then
        core.rethrow("coroutine.resume", pcall(coroutine.resume, ...))
    end
    return resume(...)
end

local function unwrap(thread, ok, ...)
    if ok then
        return ...
    end
    local problem = ...
    if coroutine.close and coroutine.status(thread) == "dead" then
        local closed, last_problem = coroutine.close(thread)
        if not closed then
            problem = last_problem
        end
    end
    if type(problem) == "string" or core.version == 51 and type(problem) == "number" then
        core.fail(problem)
    end
    error(problem, 0)
end

function library.wrap(...)
    local thread = create("coroutine.wrap", ...)
    return function(...)
        return unwrap(thread, resume(thread, ...))
    end
end

return library
