-- Finds the innermost running line that belongs to a file. Python calls this for every log line, always on
-- the main Lua thread.
local core = ...
local getinfo = debug.getinfo
local current_line = {}

function current_line.find()
    for depth = #core.coroutines, 0, -1 do
        local thread = core.coroutines[depth]
        for level = thread and 0 or 3, 200 do -- On this thread, the first levels are those of this call.
            local info
            if thread then
                info = getinfo(thread, level, "l")
            else
                info = getinfo(level, "l")
            end
            if not info then
                break
            elseif info.currentline > 0 then
                local source = (thread and getinfo(thread, level, "S") or getinfo(level, "S")).source
                if string.byte(source) == 64 then -- The name of a file's chunk starts with "@".
                    return source, info.currentline
                end
            end
        end
    end
    return nil, nil
end

return current_line
