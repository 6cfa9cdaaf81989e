-- Raises errors with the same wording and position as Lua's own C functions.
local core = ...
local errors = {}

-- Returns the script's innermost frame, and the frame that it called.
local function call_site()
    local callee
    for level = 2, 250 do
        local info = debug.getinfo(level, "Sln")
        if not info then
            break
        elseif info.currentline > 0 then
            return info, callee
        end
        callee = info
    end
end

function errors.where()
    local caller, callee = call_site()
    if not caller or callee.what == "C" then
        return ""
    end
    return caller.short_src .. ":" .. caller.currentline .. ": "
end

-- Returns whether the script's innermost frames were called by library functions, such as string.gsub. A C
-- stack overflow then happens in a C function, although here the line hook may be the first to reach the limit.
local function recurses_through_c()
    local seen_script = false
    for level = 2, 20 do
        local info = debug.getinfo(level, "Sl")
        if not info then
            break
        elseif seen_script and info.what == "C" then
            return true
        end
        seen_script = seen_script or info.currentline > 0
    end
    return false
end

-- Adds the script's position to an error that Lua raised inside the prelude or the line hook.
function errors.add_position(message)
    if string.find(message, "C stack overflow$") and recurses_through_c() then
        return "C stack overflow"
    end
    local rest = string.match(message, "^%?:[-%d?]+: (.*)")
    if not rest and message ~= "invalid order function for sorting" and message ~= "stack overflow" then
        return message
    end
    local caller = call_site()
    return caller and caller.short_src .. ":" .. caller.currentline .. ": " .. (rest or message) or message
end

function errors.fail(message)
    error(errors.where() .. message, 0)
end

function errors.fail_without_position(message)
    error(message, 0)
end

function errors.bad_argument(position, name, reason)
    local caller, callee = call_site()
    if caller and callee.what ~= "C" then
        name = callee.name ~= "" and callee.name or string.match(name, "[^.]*$")
        if callee.namewhat == "method" then
            position = position - 1
            if position == 0 then
                errors.fail("calling '" .. name .. "' on bad self (" .. reason .. ")")
            end
        end
    elseif core.version == 51 then
        name = "?"
    end
    errors.fail("bad argument #" .. position .. " to '" .. name .. "' (" .. reason .. ")")
end

function errors.type_error(position, name, expected, ...)
    local value = select(position, ...)
    local actual = select("#", ...) < position and "no value" or type(value)
    local metatable = core.version > 51 and debug.getmetatable(value)
    if metatable and type(rawget(metatable, "__name")) == "string" then
        actual = rawget(metatable, "__name")
    end
    errors.bad_argument(position, name, expected .. " expected, got " .. actual)
end

function errors.check_type(position, name, expected, ...)
    local value = select(position, ...)
    if type(value) ~= expected then
        errors.type_error(position, name, expected, ...)
    end
    return value
end

function errors.check_string(position, name, ...)
    local value = select(position, ...)
    if type(value) ~= "string" and type(value) ~= "number" then
        errors.type_error(position, name, "string", ...)
    end
    return value .. ""
end

function errors.check_number(position, name, ...)
    local value = select(position, ...)
    local number = (type(value) == "number" or type(value) == "string") and tonumber(value)
    if not number then
        errors.type_error(position, name, "number", ...)
    end
    return number
end

function errors.check_integer(position, name, ...)
    local number = errors.check_number(position, name, ...)
    if core.version == 51 then
        return (math.modf(number))
    end
    local integer = math.tointeger(number)
    if not integer then
        errors.bad_argument(position, name, "number has no integer representation")
    end
    return integer
end

-- Takes the results of a pcall of one of Lua's own functions. Returns the function's results, or raises its
-- error as if the script had called it directly.
function errors.rethrow(name, ok, ...)
    if ok then
        return ...
    end
    local message = ...
    local has_position = type(message) == "string" and string.find(message, "^[^\n]-:%d+: ")
    if has_position or type(message) ~= "string" or message == "not enough memory" then
        error(message, 0)
    end
    local position, reason = string.match(message, "^bad argument #(%d+) to '.-' %((.*)%)$")
    if position then
        errors.bad_argument(tonumber(position), name, reason)
    end
    errors.fail(message)
end

return errors
