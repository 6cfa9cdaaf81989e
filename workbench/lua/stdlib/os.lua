-- The os library, on the simulated host and in simulated time. The time zone is UTC.
local core = ...
local python, version = core.python, core.version
local common = core.import("stdlib/common")

local os = {}
local FIELDS = { "year", "month", "day", "hour", "min", "sec", "wday", "yday" }
local DEFAULTS = { hour = 12, min = 0, sec = 0 }

local function set_fields(date, ...)
  if (...) == nil then
    return nil
  end
  for index, name in ipairs(FIELDS) do
    date[name] = select(index, ...)
  end
  date.isdst = false
  return date
end

local function get_field(date, name)
  local value = date[name]
  local number = tonumber(value)
  if version > 51 and value ~= nil and not (number and math.tointeger(number)) then
    core.fail("field '" .. name .. "' is not an integer")
  elseif not number and not DEFAULTS[name] then
    core.fail("field '" .. name .. "' missing in date table")
  elseif number and not (math.abs(number) < 2 ^ 31) then
    core.fail("field '" .. name .. "' is out-of-bound")
  end
  return number or DEFAULTS[name]
end

function os.clock()
  return python("os.clock")
end

function os.date(...)
  local format = common.optional_string(1, "os.date", "%c", ...)
  local timestamp = common.optional_integer(2, "os.date", nil, ...) or python("os.time")
  local zone, rest = string.match(format, "^(!?)(.*)$")
  local date, conversion
  if zone == "" then
    python("os.check_time_zone")
  end
  if rest == "*t" then
    date = set_fields({}, python("os.fields", timestamp))
  else
    date, conversion = python("os.date", rest, timestamp, zone == "!")
  end
  if conversion then
    core.bad_argument(1, "os.date", "invalid conversion specifier '%" .. conversion .. "'")
  elseif not date and version > 51 then
    core.fail("date result cannot be represented in this installation")
  end
  return date
end

function os.difftime(...)
  local later = core.check_integer(1, "os.difftime", ...)
  local earlier = version == 51 and ({ ... })[2] == nil and 0 or core.check_integer(2, "os.difftime", ...)
  return later - earlier + 0.0
end

function os.execute(...)
  local line = common.optional_string(1, "os.execute", nil, ...)
  if not line then
    return version > 51 or 1
  end
  local status = python("os.execute", line)
  if version == 51 then
    return status * 256
  end
  return common.exec_result(status)
end

function os.exit(...)
  local status = ...
  if status == nil or (type(status) == "boolean" and version > 51) then
    status = status == false and 1 or 0
  else
    status = core.check_integer(1, "os.exit", ...)
  end
  if common.exit_child then
    common.exit_child(status)
  end
  python("os.exit", status)
end

function os.getenv(...)
  return (python("os.getenv", core.check_string(1, "os.getenv", ...)))
end

function os.remove(...)
  local path = core.check_string(1, "os.remove", ...)
  return common.file_result(path, python("os.remove", path))
end

function os.rename(...)
  local old, new = core.check_string(1, "os.rename", ...), core.check_string(2, "os.rename", ...)
  if version == 51 then
    return common.file_result(old, python("os.rename", old, new))
  end
  return python("os.rename", old, new)
end

function os.setlocale(...)
  local locale = common.optional_string(1, "os.setlocale", "C", ...)
  return (locale == "" or locale == "C" or locale == "POSIX") and "C" or nil
end

function os.time(...)
  local date = ...
  if date == nil then
    return python("os.time")
  elseif type(date) ~= "table" then
    core.type_error(1, "os.time", "table", ...)
  end
  local values = {}
  for step = 1, 6 do
    local index = version == 54 and step or 7 - step
    values[index] = get_field(date, FIELDS[index])
  end
  python("os.check_time_zone")
  if date.isdst then
    values[4] = values[4] - 1 -- glibc assumes that daylight saving time is one hour ahead, even in UTC.
  end
  local timestamp = python("os.timegm", (table.unpack or unpack)(values))
  if version > 51 and not (timestamp and set_fields(date, python("os.fields", timestamp))) then
    core.fail("time result cannot be represented in this installation")
  end
  return timestamp
end

function os.tmpname()
  local path = python("os.tmpname")
  if not path then
    core.fail("unable to generate a unique filename")
  end
  return path
end

return os
