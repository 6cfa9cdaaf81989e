-- Checks the arguments of luaposix functions against a signature such as "string ?int", where "?" marks an
-- optional argument. The rules are those of luaposix 33.4, or of luaposix 36 with Lua 5.4.
local core = ...
local common = core.import("stdlib/common")
local arguments = {}

local INT = core.version == 54 and "integer" or "int"
local EXPECTED = {
  int = INT, ["?int"] = INT .. " or nil", ["?boolean"] = "boolean or nil",
  data = "string", descriptors = "table", timespec = "table", tm = "table",
  ["?string"] = core.version == 54 and "nil or string" or "string or nil",
  ["?owner"] = core.version == 54 and "integer, nil or string" or "string, int or nil",
}
local ZERO_MUST_BE_INTEGER = "Versions before 36, as in RHEL 8 and 9 and Ubuntu 22.04, raise an error if an "
  .. "integer argument is the float 0.0, such as root's id, or the text \"0\". `math.floor` makes it an integer."
-- The version from which each of these functions takes more arguments than in luaposix 33.4.
local EXTENDED_IN = core.version < 54 and { glob = 34, write = 36 } or {}

-- Reports that luaposix 33.4 rejects a call that a later version may accept.
local function report_newer(name, reason)
  local explanation = "Version 33.4, which is simulated, rejects this call of posix." .. name .. ". " .. reason
  common.report_luaposix_version(explanation, "posix." .. name)
end

-- Each converter returns the value that the C function works with, or nil if it rejects the argument.
local convert = {}

function convert.int(value, _, name)
  local number = (type(value) == "number" or type(value) == "string") and tonumber(value)
  local integer = number and (core.version == 51 and math.modf(number) + 0 or math.tointeger(number)) or nil
  if integer == 0 and core.version > 51 and math.type(value) ~= "integer" then
    local is_rejected = core.version == 53
    common.report_luaposix_version(ZERO_MUST_BE_INTEGER, is_rejected and "posix." .. name or nil)
    return not is_rejected and 0 or nil
  elseif integer and not (integer >= -2 ^ 31 and integer < 2 ^ 31) then
    common.report("an argument of luaposix that does not fit in 32 bits")
  end
  return integer
end

function convert.data(value)
  return (type(value) == "string" or type(value) == "number") and value .. "" or nil
end

function convert.string(value)
  return convert.data(value) and common.c_string(value .. "")
end

function convert.owner(value)
  local is_id = type(value) == "number" and (core.version == 51 or math.type(value) == "integer")
  return is_id and convert.int(value) or convert.string(value)
end

for _, kind in ipairs({ "table", "boolean" }) do
  convert[kind] = function(value)
    if type(value) == kind then
      return value
    end
  end
end

function convert.descriptors(value)
  for fd, entry in next, convert.table(value) or {} do
    if not (type(fd) == "number" and fd % 1 == 0 and type(entry) == "table" and type(entry.events) == "table") then
      common.unsupported("posix.poll with an entry that is not of the form [fd] = {events = {...}}")()
    end
  end
  return convert.table(value)
end

-- These tables have integer fields. A missing field is 0, and an unknown one is an error.
local RECORDS = {
  timespec = "tv_sec tv_nsec", tm = "tm_sec tm_min tm_hour tm_mday tm_mon tm_year tm_wday tm_yday tm_isdst",
}
local NEWER_FIELDS = { tm_gmtoff = "tm", tm_zone = "tm" }

for kind, names in pairs(RECORDS) do
  convert[kind] = function(record, position, name)
    if type(record) ~= "table" then
      return nil
    end
    local values = {}
    for field in string.gmatch(names, "%S+") do
      local value = record[field]
      if value ~= nil and type(value) ~= "number" then
        core.bad_argument(position, name, INT .. " expected for field '" .. field .. "', got " .. type(value))
      elseif value and not (value % 1 == 0 and math.abs(value) < 2 ^ 31) then
        common.unsupported("posix." .. name .. " with a " .. field .. " that is not a 32-bit integer")()
      end
      values[field] = math.floor(value or 0)
    end
    for field in next, record do
      local is_newer = NEWER_FIELDS[field] == kind
      if is_newer and core.version < 54 then
        report_newer(name, "From version 36, a date may have the field " .. field .. ".")
      end
      if not values[field] and not (is_newer and core.version == 54) then
        core.bad_argument(position, name, "invalid field name '" .. core.tostring(field) .. "'")
      end
    end
    return values
  end
end

function convert.any(value)
  return value
end

local function too_many(maximum, count)
  return "no more than " .. maximum .. (maximum == 1 and " argument" or " arguments") .. " expected, got " .. count
end

local function words(text)
  local list = {}
  for word in string.gmatch(text, "[^%s#]+") do
    list[#list + 1] = word
  end
  return list
end

-- Raises an argument error that names the function itself, whatever name the script called it by.
function arguments.fail(position, name, reason)
  core.fail("bad argument #" .. position .. " to '" .. name .. "' (" .. reason .. ")")
end

-- Returns a function that checks and converts its arguments as luaposix's C code does, and then calls `body`.
-- It checks the number of arguments last, or where the signature has a "#". `fail` raises its errors.
function arguments.checked(name, signature, body, fail)
  fail = fail or core.bad_argument
  local kinds, count_position = words(signature), #words(string.match(signature, "^[^#]*")) + 1
  return function(...)
    local values, count = { ... }, select("#", ...)
    if EXTENDED_IN[name] and (count > #kinds or name == "glob" and type(values[1]) == "table") then
      report_newer(name, "From version " .. EXTENDED_IN[name] .. ", the function takes more options.")
    end
    for position = 1, #kinds + 1 do
      local kind, value = kinds[position], values[position]
      if position == count_position and count > #kinds then
        fail(#kinds + 1, name, too_many(#kinds, count))
      elseif kind and (value ~= nil or string.sub(kind, 1, 1) ~= "?") then
        values[position] = convert[string.match(kind, "%a+")](value, position, name)
        if values[position] == nil then
          local actual = position > count and "no value" or type(value)
          fail(position, name, (EXPECTED[kind] or kind) .. " expected, got " .. actual)
        end
      end
    end
    return body(core.unpack(values, 1, #kinds))
  end
end

local NOT_CHECKED = "From version 34, its arguments are not checked, so a wrong or extra one may be ignored."

-- The same as `checked`, for the functions that luaposix writes in Lua. These convert nothing, an argument may
-- have several types as in "string|int", and "..." allows more arguments. luaposix 36 does not check them, so
-- a wrong type has an effect that depends on the function.
function arguments.checked_in_lua(name, signature, body)
  local kinds = words(signature)
  local is_variadic = kinds[#kinds] == "..." and table.remove(kinds)
  return function(...)
    for position, kind in ipairs(kinds) do
      local value = select(position, ...)
      local actual = value == nil and "?" or type(value) == "number" and "int" or type(value)
      if not string.find(kind, actual, 1, true) then
        local may_work = not (position == 1 and kind == "string" and value == nil) -- No version accepts that.
        if may_work and core.version == 54 then
          common.unsupported("posix." .. name .. " with a " .. type(value) .. " value as argument " .. position)()
        elseif may_work then
          report_newer(name, NOT_CHECKED)
        end
        local types = string.gsub(string.gsub(kind, "^%?(.*)", "%1|nil"), "|([^|]*)$", " or %1")
        local expected = string.gsub(types, "|", ", ")
        arguments.fail(position, name, expected .. " expected, got " .. (value == nil and "no value" or type(value)))
      end
    end
    local count = select("#", ...)
    while count > 0 and select(count, ...) == nil do
      count = count - 1
    end
    if count > #kinds and not is_variadic and core.version < 54 then
      report_newer(name, NOT_CHECKED)
      arguments.fail(#kinds + 1, name, too_many(#kinds, count))
    end
    return body(...)
  end
end

-- Returns a function `define(name, signature, body)` that adds a checked function to `functions`.
function arguments.definer(functions, check)
  return function(name, signature, body)
    functions[name] = (check or arguments.checked)(name, signature, body)
  end
end

return arguments
