-- The older forms of luaposix functions, which the top-level `posix` module has in place of the current ones.
-- This returns a function that builds them from the current ones.
local core = ...
local python = core.python
local common, arguments = core.import("stdlib/common"), core.import("stdlib/posix_arguments")
local unpack = table.unpack or unpack

local UNAME_FIELDS = { s = "sysname", n = "nodename", r = "release", v = "version", m = "machine" }
local CLOCKS = { monotonic = 1, process_cputime_id = 2, thread_cputime_id = 3 }
local TM_FIELDS = {
  tm_sec = "sec", tm_min = "min", tm_hour = "hour", tm_mday = "monthday", tm_mon = "month", tm_year = "year",
  tm_wday = "weekday", tm_yday = "yearday",
}
local ALIAS_PREFIX = core.version == 54 and "" or "_"
local TM_OFFSETS = { tm_mon = 1, tm_year = 1900 }

-- Returns the names of the fields that a call asks for. They are its last arguments, or one list of them.
local function selection(name, ...)
  local is_list = select("#", ...) == 1 and type((...)) == "table"
  local fields = is_list and (...) or { ... }
  for index = 1, is_list and #fields or select("#", ...) do
    if type(fields[index]) ~= "string" and next(fields) then
      common.unsupported("posix." .. name .. " with a " .. type(fields[index]) .. " value as a field name")()
    end
  end
  return fields
end

-- Returns the whole record, or only the named fields. `first` is the position of the first name in the call.
local function select_fields(name, record, first, fields)
  local values = {}
  for index, field in ipairs(fields) do
    values[index] = record[field] or arguments.fail(first + index - 1, name, "invalid option '" .. field .. "'")
  end
  if #values == 0 then
    return record
  end
  return unpack(values)
end

local function without_prefix(record)
  local renamed = {}
  for key, value in next, record do
    renamed[string.match(key, "_(.*)")] = value
  end
  return renamed
end

-- Converts a mode such as "640", "rw-r-----" or "g+r" to the form that the chmod tool takes.
local function to_chmod_mode(position, name, text)
  local user, group, others = string.match(text, "^([r-][w-][xs-])([r-][w-][xs-])([r-][w-][x-])$")
  if user then
    return (string.gsub(string.gsub("u=" .. user .. ",g=" .. group .. ",o=" .. others, "%-", ""), "s", "x"))
  elseif string.find(text, "^0*[0-7][0-7]?[0-7]?[0-7]?$") then
    return text
  elseif string.gsub(text .. ",", "[ugoa]+[-+=][rwx]+,", "") == "" then
    return text
  elseif string.find(text, "^[ugoa]+%s*[-+=]%s*[rswx]") or string.find(text, "^[-rswx0-7]+$") and #text > 4 then
    common.unsupported("the mode " .. text .. " of posix." .. name)()
  end
  arguments.fail(position, name, "bad mode")
end

local function to_old_time(tm)
  local time = { day = tm.tm_mday, is_dst = false, gmtoff = tm.tm_gmtoff, zone = tm.tm_zone }
  for field, old_field in next, TM_FIELDS do
    time[old_field] = tm[field] + (TM_OFFSETS[field] or 0)
  end
  return time
end

local function from_old_time(name, time)
  local tm = { tm_isdst = time.is_dst and 1 or 0 }
  for field, old_field in next, TM_FIELDS do
    local value = time[old_field]
    if field == "tm_mday" then
      value = value or time.day
    end
    if type(value) ~= "number" and (value ~= nil or TM_OFFSETS[field]) then
      common.unsupported("posix." .. name .. " with a date whose fields are missing or are not numbers")()
    end
    tm[field] = value and value - (TM_OFFSETS[field] or 0)
  end
  return tm
end

return function(api, file_types)
  local legacy = {}
  local define = arguments.definer(legacy, arguments.checked_in_lua)

  -- Calls a current function. An error gives it the name under which luaposix's own Lua code calls it.
  local function call_current(name, alias, signature, ...)
    return arguments.checked(alias, signature, api[name], arguments.fail)(...)
  end

  local function look_up(key, by_name, by_id)
    if type(key) == "string" then
      return api[by_name](key)
    end
    return call_current(by_id, by_id, "int", key)
  end

  define("getpasswd", "?string|int ...", function(key, ...)
    local fields = selection("getpasswd", ...)
    local user = look_up(key or api.geteuid(), "getpwnam", "getpwuid")
    if user then
      return select_fields("getpasswd", without_prefix(user), 2, fields)
    end
  end)

  define("getgroup", "?string|int", function(key)
    local group = look_up(key or api.getegid(), "getgrnam", "getgrgid")
    if group then
      return without_prefix(group)
    end
  end)

  function legacy.getpid(...)
    local own = python("posix.identity")
    local ids = { pid = own.pid, pgrp = own.pid, ppid = 1, uid = own.uid, gid = own.gid }
    ids.euid, ids.egid = own.uid, own.gid
    return select_fields("getpid", ids, 1, selection("getpid", ...))
  end

  define("stat", "string ...", function(path, ...)
    local fields, info = selection("stat", ...), python("posix.stat", path, false)
    if info then
      info.type = file_types[math.floor(info.mode / 4096)]
      info.mode = string.gsub(info.permissions, "[tT]$", { t = "x", T = "-" }) -- The sticky bit is not shown.
      info.permissions, info.blksize, info.blocks, info.rdev = nil, nil, nil, nil
      return select_fields("stat", common.watch_access_time(info, "atime"), 2, fields)
    end
  end)

  define("mkdir", "string", function(path)
    return api.mkdir(path)
  end)

  define("chmod", "string string", function(path, mode)
    return common.file_result(common.c_string(path), python("posix.chmod", path, to_chmod_mode(2, "chmod", mode)))
  end)

  -- This takes the permissions that the mask allows, as for chmod, and returns them as "rwxr-x---".
  define("umask", "?string", function(mode)
    return python("posix.allow_permissions", (mode or "") ~= "" and to_chmod_mode(1, "umask", mode) or nil)
  end)

  define("uname", "?string", function(template)
    local system = api.uname()
    return string.gsub(template or "%s %n %r %v %m", "%%(.)", function(letter)
      return letter == "%" and letter
        or system[UNAME_FIELDS[letter]]
        or arguments.fail(1, "uname", "invalid format option '" .. letter .. "'")
    end)
  end)

  define("openlog", "string ?string ?int", function(name, options, facility)
    local invalid = string.match(options or "", "[^cnp ]")
    if invalid then
      arguments.fail(2, "openlog", "invalid openlog option '" .. invalid .. "'")
    end
    call_current("openlog", ALIAS_PREFIX .. "openlog", "string int ?int", name, 0, facility)
  end)

  for _, name in ipairs({ "exec", "execp" }) do
    define(name, "string ?string|table ...", function(path, words, ...)
      return api[name](path, type(words) == "table" and words or { words, ... })
    end)
  end

  if core.version == 54 then
    define("glob", "?string", function(pattern)
      return api.glob(pattern, 0)
    end)
  end

  function legacy.gettimeofday(...)
    return without_prefix(api.gettimeofday(...))
  end

  define("clock_gettime", "?string", function(clock)
    local time = api.clock_gettime(CLOCKS[clock] or api.CLOCK_REALTIME)
    return time.tv_sec, time.tv_nsec
  end)

  define("nanosleep", "int int", function(seconds, nanoseconds)
    return api.nanosleep({ tv_sec = seconds, tv_nsec = nanoseconds })
      or common.unsupported("posix.nanosleep with a time that is out of range")()
  end)

  for _, name in ipairs({ "gmtime", "localtime" }) do
    define(name, "?int", function(timestamp)
      return to_old_time(call_current(name, ALIAS_PREFIX .. name, "int", timestamp or api.time()))
    end)
  end

  define("mktime", "?table", function(time)
    return api.mktime(time and from_old_time("mktime", time) or api.localtime(api.time()))
  end)

  define("strftime", "string ?table", function(template, time)
    return api.strftime(template, time and from_old_time("strftime", time) or api.localtime(api.time()))
  end)

  return legacy
end
