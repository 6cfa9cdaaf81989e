-- The bit32 library, which Linux distributions include in Lua 5.3. No other version loads this file.
local core = ...
local bit32 = {}
local MASK = 0xFFFFFFFF

local function check_integer(position, name, ...)
    return core.check_integer(position, "bit32." .. name, ...)
end

local function fold(name, result, combine)
    return function(...)
        local value = result
        for position = 1, select("#", ...) do
            value = combine(value, check_integer(position, name, ...))
        end
        return value & MASK
    end
end

bit32.band = fold("band", MASK, function(a, b) return a & b end)
bit32.bor = fold("bor", 0, function(a, b) return a | b end)
bit32.bxor = fold("bxor", 0, function(a, b) return a ~ b end)

function bit32.btest(...)
    return bit32.band(...) ~= 0
end

function bit32.bnot(...)
    return ~check_integer(1, "bnot", ...) & MASK
end

local function rotate(value, count)
    return value << count % 32 | value >> 32 - count % 32
end

for name, shift in next, {
    lshift = function(value, count) return value << count end,
    rshift = function(value, count) return value >> count end,
    arshift = function(value, count)
        return value >> count | (count > 0 and value > 0x7FFFFFFF and ~(MASK >> count) or 0)
    end,
    lrotate = rotate,
    rrotate = function(value, count) return rotate(value, -count) end,
} do
    bit32[name] = function(...)
        return shift(check_integer(1, name, ...) & MASK, check_integer(2, name, ...)) & MASK
    end
end

local function check_field(position, name, ...)
    local first = check_integer(position, name, ...)
    local width = select(position + 1, ...) == nil and 1 or check_integer(position + 1, name, ...)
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
    local value, first, mask = check_integer(1, "extract", ...), check_field(2, "extract", ...)
    return value >> first & mask
end

function bit32.replace(...)
    local value, bits = check_integer(1, "replace", ...), check_integer(2, "replace", ...)
    local first, mask = check_field(3, "replace", ...)
    return (value & ~(mask << first) | (bits & mask) << first) & MASK
end

return bit32
