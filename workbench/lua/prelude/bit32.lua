-- The bit32 library, which distributions keep in Lua 5.3. Only that version reads this file.
local core = ...
local bit32 = {}
local ALL = 0xFFFFFFFF

local function integer(position, name, ...)
    return core.check_integer(position, "bit32." .. name, ...)
end

local function fold(name, result, combine)
    return function(...)
        local value = result
        for position = 1, select("#", ...) do
            value = combine(value, integer(position, name, ...))
        end
        return value & ALL
    end
end

bit32.band = fold("band", ALL, function(a, b) return a & b end)
bit32.bor = fold("bor", 0, function(a, b) return a | b end)
bit32.bxor = fold("bxor", 0, function(a, b) return a ~ b end)

function bit32.btest(...)
    return bit32.band(...) ~= 0
end

function bit32.bnot(...)
    return ~integer(1, "bnot", ...) & ALL
end

local function rotate(value, by)
    return value << by % 32 | value >> 32 - by % 32
end

for name, move in next, {
    lshift = function(value, by) return value << by end,
    rshift = function(value, by) return value >> by end,
    arshift = function(value, by)
        return value >> by | (by > 0 and value > 0x7FFFFFFF and ~(ALL >> by) or 0)
    end,
    lrotate = rotate,
    rrotate = function(value, by) return rotate(value, -by) end,
} do
    bit32[name] = function(...)
        return move(integer(1, name, ...) & ALL, integer(2, name, ...)) & ALL
    end
end

local function field(position, name, ...)
    local first = integer(position, name, ...)
    local width = select(position + 1, ...) == nil and 1 or integer(position + 1, name, ...)
    if first < 0 then
        core.bad_argument(position, "bit32." .. name, "field cannot be negative")
    elseif width <= 0 then
        core.bad_argument(position + 1, "bit32." .. name, "width must be positive")
    elseif first + width > 32 then
        core.fail("trying to access non-existent bits")
    end
    return first, (1 << width) - 1
end

function bit32.extract(...)
    local value, first, mask = integer(1, "extract", ...), field(2, "extract", ...)
    return value >> first & mask
end

function bit32.replace(...)
    local value, bits = integer(1, "replace", ...), integer(2, "replace", ...)
    local first, mask = field(3, "replace", ...)
    return (value & ~(mask << first) | (bits & mask) << first) & ALL
end

return bit32
