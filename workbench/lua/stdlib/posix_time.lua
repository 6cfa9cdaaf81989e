-- The luaposix functions for clocks, sleeping and dates.
local core = ...
local python = core.python
local common, arguments = core.import("stdlib/common"), core.import("stdlib/posix_arguments")

local time = { CLOCK_REALTIME = 0, CLOCK_MONOTONIC = 1 }
local define = arguments.definer(time)
local DATE_FIELDS = "tm_sec tm_min tm_hour tm_mday tm_mon tm_year"
-- For each of the other fields: a pattern for the conversions of strftime that use it.
local CONVERSIONS = { tm_wday = "%%[aAcgGuUVwW]", tm_yday = "%%%-?[gGjUVW]", tm_isdst = "%%s" }
local EINVAL = 22

define("sleep", "int", function(seconds)
  return python("posix.sleep", seconds % 2 ^ 32) -- C takes the number as unsigned.
end)

define("nanosleep", "timespec", function(duration)
  if duration.tv_sec < 0 or duration.tv_nsec < 0 or duration.tv_nsec >= 1e9 then
    return nil, "nanosleep: Invalid argument", EINVAL
  end
  return python("posix.sleep", duration.tv_sec + duration.tv_nsec / 1e9)
end)

define("time", "", function()
  return (python("posix.now"))
end)

define("gettimeofday", "", function()
  local seconds, microseconds = python("posix.now")
  return { tv_sec = seconds, tv_usec = microseconds }
end)

define("clock_gettime", "int", function(clock)
  if clock ~= time.CLOCK_REALTIME and clock ~= time.CLOCK_MONOTONIC then
    common.unsupported("a clock other than CLOCK_REALTIME and CLOCK_MONOTONIC")()
  end
  local seconds, microseconds = python("posix.now", clock == time.CLOCK_MONOTONIC)
  return { tv_sec = seconds, tv_nsec = microseconds * 1000 }
end)

local function to_tm(timestamp)
  local year, month, day, hour, minute, second, weekday, year_day = python("os.fields", timestamp)
  if not year then
    common.unsupported("a date that is out of range")()
  end
  return {
    tm_year = year - 1900, tm_mon = month - 1, tm_mday = day, tm_hour = hour, tm_min = minute, tm_sec = second,
    tm_wday = weekday - 1, tm_yday = year_day - 1, tm_isdst = 0,
  }
end

local function to_timestamp(tm)
  return python("os.timegm", tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec)
end

for name, zone in pairs({ gmtime = "GMT", localtime = "UTC" }) do
  define(name, "int", function(timestamp)
    local tm = to_tm(timestamp)
    if name == "localtime" then
      python("os.check_time_zone")
    end
    if core.version == 54 then
      tm.tm_gmtoff, tm.tm_zone = 0, zone
    end
    return tm
  end)
end

define("mktime", "# tm", function(tm)
  python("os.check_time_zone")
  -- glibc assumes that daylight saving time is one hour ahead, even in UTC.
  local timestamp = to_timestamp(tm) - (tm.tm_isdst > 0 and 3600 or 0)
  if timestamp >= 0 then
    return timestamp
  end
end)

-- C's strftime prints each field as it is given. This one formats a timestamp, so the fields must be consistent.
define("strftime", "string tm", function(template, tm)
  local timestamp, used_fields = to_timestamp(tm), DATE_FIELDS
  for field, pattern in next, CONVERSIONS do
    used_fields = used_fields .. (string.find(template, pattern) and " " .. field or "")
  end
  local consistent = to_tm(timestamp)
  for field in string.gmatch(used_fields, "%S+") do
    if tm[field] ~= consistent[field] then
      common.report("posix.strftime with fields that are out of range or do not match the date")
      break
    end
  end
  return (python("posix.strftime", template, timestamp))
end)

return time
