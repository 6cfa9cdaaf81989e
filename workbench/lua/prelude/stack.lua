-- Presents the call stack as a script would see it in Slurm. A function of the prelude appears as a single C
-- function, and the functions that it calls internally are hidden.
local core = ...
local stack = {}

function stack.is_script_function(body)
    local info = debug.getinfo(body, "S")
    return info.what ~= "C" and info.source ~= "=?"
end

-- Returns the number of a function's upvalues, without the one that compilation/closure_cache.py adds.
function stack.upvalue_count(body)
    local count = debug.getinfo(body, "u").nups
    return debug.getupvalue(body, count) == "(unique)" and count - 1 or count
end

function stack.as_c_function(info)
    return {
        what = "C", source = "=[C]", short_src = "[C]", currentline = -1, linedefined = -1,
        lastlinedefined = -1, nups = 0, name = info.name, namewhat = info.namewhat or "",
    }
end

-- Returns up to `limit` frames of a coroutine (by default the running one), innermost first. Each of the
-- script's frames has its real stack `level`, relative to the caller of this function.
function stack.visible_frames(thread, limit)
    local frames, hidden = {}, {}
    local function flush_hidden()
        local first = #hidden
        while first > 1 and hidden[first].what == "C" do
            first = first - 1
        end
        for index = math.max(first, 1), #hidden do
            local info = hidden[index]
            frames[#frames + 1] = info.what == "tail" and index > 1 and info or stack.as_c_function(info)
        end
        hidden = {}
    end
    local level = thread and 0 or 2
    while #frames < limit or #hidden == 0 and #frames == limit do
        local info
        if thread then
            info = debug.getinfo(thread, level, core.version == 51 and "Slnfu" or "Slnfut")
        else
            info = debug.getinfo(level, core.version == 51 and "Slnfu" or "Slnfut")
        end
        if not info then
            break
        elseif info.currentline > 0 then
            flush_hidden()
            info.level, info.nups = thread and level or level - 1, stack.upvalue_count(info.func)
            frames[#frames + 1] = info
        elseif info.what == "tail" and #hidden == 0 and #frames > 0 then
            frames[#frames + 1] = info
        else
            if #hidden == 0 and #frames > 0 then -- A function that is called from C has no name.
                frames[#frames].name, frames[#frames].namewhat = nil, ""
            end
            hidden[#hidden + 1] = info
        end
        level = level + 1
    end
    if #frames == 0 and #hidden > 0 then
        frames[1] = stack.as_c_function(hidden[#hidden])
    end
    return frames
end

-- Returns the script's frames across all running coroutines. Only Python calls this, on the main Lua thread.
function stack.script_frames(limit)
    local frames = {}
    for depth = #core.coroutines, 0, -1 do
        local thread = core.coroutines[depth]
        for _, frame in ipairs(stack.visible_frames(thread, 3 * limit)) do
            if frame.level and #frames < limit then
                frame.thread, frame.nesting = thread, depth
                frame.level = thread and frame.level or frame.level - 1
                frames[#frames + 1] = frame
            end
        end
    end
    return frames
end

-- Returns the script's position, for stepping: a text that identifies the running coroutines, the number of
-- frames below the running function, whether it was tail-called, and where it is defined.
function stack.position()
    local frame = stack.script_frames(1)[1]
    if not frame then
        return nil
    end
    local low, high = 0, 1
    local function exists(depth)
        if frame.thread then
            return debug.getinfo(frame.thread, frame.level + depth, "l") ~= nil
        end
        return debug.getinfo(frame.level + 1 + depth, "l") ~= nil
    end
    while exists(high) do
        low, high = high, high * 2
    end
    while high - low > 1 do
        local middle = math.floor((low + high) / 2)
        if exists(middle) then
            low = middle
        else
            high = middle
        end
    end
    local threads = {}
    for index, thread in ipairs(core.coroutines) do
        threads[index] = (debug.getmetatable(thread) and index or tostring(thread)) .. "/"
    end
    return table.concat(threads), low, frame.istailcall or false, frame.source .. ":" .. frame.linedefined
end

return stack
