-- The older forms of luaposix functions, which the top-level `posix` module has in place of the current ones.
-- This returns a function that builds them from the current ones.
local core = ...
local python = core.python
local common = core.import("stdlib/common")
local unpack = table.unpack or unpack

local UNAME_FIELDS = { s = "sysname", n = "nodename", r = "release", v = "version", m = "machine" }
local CLOCKS = { realtime = 0, monotonic = 1, process_cputime_id = 2, thread_cputime_id = 3 }

-- Returns the whole record, or only the fields that the arguments from position `first` on name.
local function select_fields(name, record, first, ...)
  local values = { select(first, ...) }
  if #values == 0 or type(values[1]) == "table" then
    local copy = values[1] or {}
    for key, value in next, record do
      copy[key] = value
    end
    return copy
  end
  for index, field in ipairs(values) do
    if record[field] == nil then
      core.bad_argument(first + index - 1, name, "invalid option '" .. core.tostring(field) .. "'")
    end
    values[index] = record[field]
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

-- Converts a text such as "rw-r-----" to the form that the chmod tool takes.
local function symbolic_mode(text)
  local user, group, others = string.match(text, "^([r-][w-][xs-])([r-][w-][xs-])([r-][w-][x-])$")
  if not user then
    return text
  end
  return (string.gsub(string.gsub("u=" .. user .. ",g=" .. group .. ",o=" .. others, "%-", ""), "s", "xs"))
end

local function to_old_time(tm)
  return {
    year = tm.tm_year + 1900, month = tm.tm_mon + 1, day = tm.tm_mday, monthday = tm.tm_mday,
    hour = tm.tm_hour, min = tm.tm_min, sec = tm.tm_sec, weekday = tm.tm_wday, yearday = tm.tm_yday,
    is_dst = false,
  }
end

local function from_old_time(time)
  return {
    tm_year = (time.year or 1900) - 1900, tm_mon = (time.month or 1) - 1, tm_mday = time.monthday or time.day,
    tm_hour = time.hour, tm_min = time.min, tm_sec = time.sec,
  }
end

return function(api, file_types, check_int)
  local legacy = {}

  local function look_up(name, by_name, by_id, default, ...)
    local key = ...
    if key ~= nil and type(key) ~= "string" and type(key) ~= "number" then
      core.type_error(1, name, "string, int or nil", ...)
    end
    return (type(key) == "string" and by_name or by_id)(key or default)
  end

  function legacy.getpasswd(...)
    local user = look_up("getpasswd", api.getpwnam, api.getpwuid, api.geteuid(), ...)
    if user then
      return select_fields("getpasswd", without_prefix(user), 2, ...)
    end
  end

  function legacy.getgroup(...)
    local group = look_up("getgroup", api.getgrnam, api.getgrgid, api.getegid(), ...)
    if group then
      return without_prefix(group)
    end
  end

  function legacy.getpid(...)
    local own = python("posix.identity")
    local ids = { pid = own.pid, pgrp = own.pid, ppid = 1, uid = own.uid, gid = own.gid }
    ids.euid, ids.egid = own.uid, own.gid
    return select_fields("getpid", ids, 1, ...)
  end

  function legacy.stat(...)
    local info = python("posix.stat", core.check_string(1, "stat", ...), false)
    if info then
      info.type, info.mode = file_types[math.floor(info.mode / 4096)], info.permissions
      info.permissions, info.blksize, info.blocks, info.rdev = nil, nil, nil, nil
      return select_fields("stat", info, 2, ...)
    end
  end

  function legacy.mkdir(...)
    if select("#", ...) > 1 then
      core.bad_argument(2, "mkdir", "no more than 1 argument expected, got " .. select("#", ...))
    end
    return api.mkdir(...)
  end

  -- This takes a text such as "640", "rw-r-----" or "g+r".
  function legacy.chmod(...)
    local path, text = core.check_string(1, "chmod", ...), core.check_string(2, "chmod", ...)
    local result, message, errno = python("posix.chmod", path, symbolic_mode(text))
    if not result and not message then
      core.bad_argument(2, "chmod", "bad mode")
    end
    return common.file_result(path, result, message, errno)
  end

  -- This takes the permissions that the mask allows, as for chmod, and returns them as "rwxr-x---".
  function legacy.umask(...)
    local text = common.optional_string(1, "umask", nil, ...)
    return python("posix.allow_permissions", text and symbolic_mode(text))
      or core.bad_argument(1, "umask", "bad mode")
  end

  function legacy.uname(...)
    local system = api.uname()
    return string.gsub(common.optional_string(1, "uname", "%s %n %r %v %m", ...), "%%(.)", function(letter)
      return letter == "%" and letter
        or system[UNAME_FIELDS[letter]]
        or core.bad_argument(1, "uname", "invalid format option '" .. letter .. "'")
    end)
  end

  function legacy.gettimeofday()
    return without_prefix(api.gettimeofday())
  end

  function legacy.clock_gettime(...)
    if (...) ~= nil and type((...)) ~= "string" then
      core.type_error(1, "clock_gettime", "string or nil", ...)
    end
    local time = api.clock_gettime(CLOCKS[(...)] or 0)
    return time.tv_sec, time.tv_nsec
  end

  function legacy.nanosleep(...)
    return api.nanosleep({ tv_sec = check_int(1, "nanosleep", ...), tv_nsec = check_int(2, "nanosleep", ...) })
  end

  for _, name in ipairs({ "gmtime", "localtime" }) do
    legacy[name] = function(timestamp)
      return to_old_time(api[name](timestamp or api.time()))
    end
  end

  function legacy.mktime(time)
    return time and api.mktime(from_old_time(time)) or api.time()
  end

  function legacy.strftime(template, time)
    return api.strftime(template, time and from_old_time(time) or api.localtime(api.time()))
  end

  return legacy
end
