-- The script's coroutine library. Each coroutine gets the line hook, and `core.coroutines` lists the ones
-- that are running.
local core = ...
local running = core.coroutines

local library = {
    close = coroutine.close, isyieldable = coroutine.isyieldable, running = coroutine.running,
    status = coroutine.status, yield = coroutine.yield,
}

local function create(name, ...)
    local thread = core.rethrow(name, pcall(coroutine.create, ...))
    debug.sethook(thread, core.hook, "l")
    core.without_deadline[thread] = not core.call or core.without_deadline[core.running_thread()]
    return thread
end

local function after_resume(depth, ...)
    running[depth] = nil
    return ...
end

local function resume(thread, ...)
    local depth = #running + 1
    running[depth] = thread
    return after_resume(depth, coroutine.resume(thread, ...))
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
    local message = ...
    if coroutine.close and coroutine.status(thread) == "dead" then
        local closed, close_message = coroutine.close(thread)
        if not closed then
            message = close_message
        end
    end
    if type(message) == "string" or core.version == 51 and type(message) == "number" then
        core.fail(message)
    end
    error(message, 0)
end

function library.wrap(...)
    local thread = create("coroutine.wrap", ...)
    return function(...)
        return unwrap(thread, resume(thread, ...))
    end
end

return library
