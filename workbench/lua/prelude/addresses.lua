-- Deterministic addresses for tostring and string.format. An object gets its address when it is first
-- printed.
local core = ...
local addresses = {}
local type, tostring = type, tostring
local OBJECTS = { table = true, ["function"] = true, thread = true, userdata = true }
local assigned, count = setmetatable({}, { __mode = "k" }), 0

function addresses.address(value)
    if not assigned[value] then
        count = count + 1
        local heap = (core.seed * 257 + core.state_id * 61) % 0x10000
        assigned[value] = string.format("0x55%04x%06x", heap, 0x1000 + count * 0x40)
    end
    return assigned[value]
end

local function metafield(value, name)
    local metatable = debug.getmetatable(value)
    return metatable and rawget(metatable, name)
end

-- Returns whether Lua would print the value's address.
function addresses.shows_address(value)
    return OBJECTS[type(value)] and metafield(value, "__tostring") == nil
end

function addresses.tostring(...)
    local value = ...
    local kind = type(value)
    if kind == "number" then
        return value .. ""
    elseif kind == "string" then
        return value
    elseif kind == "boolean" then
        return tostring(value)
    elseif value == nil then
        return core.rethrow("tostring", pcall(tostring, ...))
    end
    local convert = metafield(value, "__tostring")
    if convert == nil then
        local name = core.version > 51 and metafield(value, "__name")
        return (type(name) == "string" and name or kind) .. ": " .. addresses.address(value)
    elseif type(convert) ~= "function" then
        return tostring(value)
    end
    local text
    -- Lua's own tostring makes the call, because a metamethod must not yield across that C function.
    tostring(setmetatable({}, { __tostring = function() text = convert(value) return "" end }))
    if core.version == 51 or type(text) == "string" then
        return text
    elseif type(text) ~= "number" then
        core.fail("'__tostring' must return a string")
    end
    return tostring(text)
end

-- string.format for arguments whose addresses appear in the output. The caller has validated the arguments.
function addresses.format(template, ...)
    local values, position = core.pack(...), 0
    template = string.gsub(template, "%%([^%a%%]*)([%a%%])", function(flags, conversion)
        if conversion == "%" then
            return
        end
        position = position + 1
        local value = values[position]
        if conversion == "p" and (OBJECTS[type(value)] or type(value) == "string") then
            values[position] = addresses.address(value)
            return "%" .. flags .. "s"
        elseif conversion == "s" and addresses.shows_address(value) then
            values[position] = addresses.tostring(value)
        end
    end)
    return string.format(template, core.unpack(values, 1, values.n))
end

function addresses.format_shows_address(template, ...)
    for position = 1, select("#", ...) do
        if addresses.shows_address((select(position, ...))) then
            return true
        end
    end
    return string.find(template, "%%[-%d]*p") ~= nil
end

return addresses
