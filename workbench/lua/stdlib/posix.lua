-- A built-in replacement for the parts of luaposix that Slurm scripts use. Returns a table of modules by
-- name.
local core = ...
local python = core.python
local common = core.import("stdlib/common")
local file_result = common.file_result

local TYPES = { [2] = "character device", [4] = "directory", [8] = "regular", [10] = "link" }
local PERMISSIONS = "rwxrwxrwx"
local api = { SIGHUP = 1, SIGINT = 2, SIGKILL = 9, SIGTERM = 15, CLOCK_REALTIME = 0, CLOCK_MONOTONIC = 1 }
local errors = python("posix.errors")

for _, members in ipairs({ errors, core.import("stdlib/process") }) do
  for name, value in pairs(members) do
    api[name] = value
  end
end

for _, name in ipairs({ "getpid", "getuid", "geteuid", "getgid", "getegid", "getcwd" }) do
  api[name] = function()
    return python("posix.identity")[string.sub(name, -3)]
  end
end

for _, name in ipairs({ "getpwnam", "getpwuid", "getgrnam", "getgrgid" }) do
  local database = string.find(name, "pw") and "user" or "group"
  local check = string.find(name, "id$") and "check_integer" or "check_string"
  api[name] = function(...)
    return (python("posix." .. database, core[check](1, name, ...)))
  end
end

for class, unit in pairs({ USR = 64, GRP = 8, OTH = 1 }) do
  api["S_IR" .. class], api["S_IW" .. class], api["S_IX" .. class] = 4 * unit, 2 * unit, unit
  api["S_IRWX" .. string.sub(class, 1, 1)] = 7 * unit
end

local function type_of(mode)
  return TYPES[math.floor(mode / 4096)]
end

for name, kind in pairs({ S_ISDIR = "directory", S_ISREG = "regular", S_ISLNK = "link" }) do
  api[name] = function(...)
    return type_of(core.check_integer(1, name, ...)) == kind and 1 or 0
  end
end

for name, follows in pairs({ stat = true, lstat = false }) do
  api[name] = function(...)
    local path = core.check_string(1, name, ...)
    local info, message, errno = file_result(path, python("posix.stat", path, follows))
    if not info then
      return nil, message, errno
    end
    info.permissions = nil
    local status = {}
    for key, value in pairs(info) do
      status["st_" .. key] = value
    end
    return status
  end
end

for name, is_folder in pairs({ rmdir = true, unlink = false }) do
  api[name] = function(...)
    local path = core.check_string(1, name, ...)
    return file_result(path, python("posix.remove", path, is_folder))
  end
end

function api.sleep(...)
  return python("posix.sleep", core.check_integer(1, "sleep", ...))
end

function api.nanosleep(...)
  local seconds, nanoseconds = ...
  if type(seconds) == "table" then
    seconds, nanoseconds = seconds.tv_sec or 0, seconds.tv_nsec
  end
  nanoseconds = common.optional_integer(2, "nanosleep", 0, seconds, nanoseconds)
  return python("posix.sleep", core.check_integer(1, "nanosleep", seconds) + nanoseconds / 1e9)
end

function api.time()
  return (python("posix.now"))
end

function api.gettimeofday()
  local seconds, microseconds = python("posix.now")
  return { tv_sec = seconds, tv_usec = microseconds, sec = seconds, usec = microseconds }
end

function api.clock_gettime()
  local seconds, microseconds = python("posix.now")
  return { tv_sec = seconds, tv_nsec = microseconds * 1000 }
end

function api.uname()
  return { sysname = "Linux", nodename = python("posix.identity").host, machine = "x86_64" }
end

function api.getenv(...)
  return (python("os.getenv", core.check_string(1, "getenv", ...)))
end

function api.setenv(...)
  local name = core.check_string(1, "setenv", ...)
  return python("posix.setenv", name, common.optional_string(2, "setenv", nil, ...))
end

function api.access(...)
  local path, wanted = core.check_string(1, "access", ...), common.optional_string(2, "access", "f", ...)
  return file_result(path, python("posix.access", path, wanted))
end

function api.chmod(...)
  local path = core.check_string(1, "chmod", ...)
  return file_result(path, python("posix.chmod", path, core.check_integer(2, "chmod", ...)))
end

function api.chown(...)
  local path, ids = core.check_string(1, "chown", ...), {}
  for position = 2, 3 do
    local id = select(position, ...)
    ids[position] = type(id) == "string" and id or common.optional_integer(position, "chown", -1, ...)
  end
  return file_result(path, python("posix.chown", path, ids[2], ids[3]))
end

function api.dir(...)
  local path = common.optional_string(1, "dir", ".", ...)
  local names, message = python("posix.dir", path)
  if not names then
    core.bad_argument(1, "dir", path .. ": " .. message)
  end
  return names
end

function api.mkdir(...)
  local path = core.check_string(1, "mkdir", ...)
  return file_result(path, python("posix.mkdir", path, common.optional_integer(2, "mkdir", 511, ...)))
end

function api.umask(...)
  return python("posix.umask", core.check_integer(1, "umask", ...))
end

-- The top-level `posix` module has older versions of a few functions.
local legacy = {}

function legacy.stat(...)
  local path, field = core.check_string(1, "stat", ...), select(2, ...)
  local info, message, errno = file_result(path, python("posix.stat", path, false))
  if not info then
    return nil, message, errno
  end
  info.type, info.mode, info.permissions = type_of(info.mode), info.permissions, nil
  return type(field) == "string" and info[field] or info
end

-- This takes a text such as "640", "rw-r-----" or "g+r".
function legacy.chmod(...)
  local path, text = core.check_string(1, "chmod", ...), core.check_string(2, "chmod", ...)
  local user, group, others = string.match(text, "^([r-][w-][xs-])([r-][w-][xs-])([r-][w-][x-])$")
  if user then
    text = string.gsub(string.gsub("u=" .. user .. ",g=" .. group .. ",o=" .. others, "%-", ""), "s", "xs")
  end
  local result, message, errno = python("posix.chmod", path, text)
  if not result and not message then
    core.bad_argument(2, "chmod", "bad mode")
  end
  return file_result(path, result, message, errno)
end

-- This takes the permissions that the mask allows, in octal or as "rwxr-x---", and returns the second form.
function legacy.umask(...)
  local text = common.optional_string(1, "umask", nil, ...)
  if text then
    local bits = string.gsub(string.gsub(text, "[rwx]", "1"), "%-", "0")
    local allowed = #text == #PERMISSIONS and tonumber(bits, 2) or tonumber(text, 8)
    if not allowed then
      core.bad_argument(1, "umask", "bad mode")
    end
    python("posix.umask", 511 - allowed % 512)
  end
  local mask, weight = python("posix.umask"), 512
  return (string.gsub(PERMISSIONS, ".", function(letter)
    weight = weight / 2
    return math.floor(mask / weight) % 2 == 1 and "-" or letter
  end))
end

local function new_module(name, members)
  return setmetatable(members, {
    __index = function(_, key)
      if not core.muted then
        python("posix.unsupported", name .. "." .. core.tostring(key))
      end
    end,
  })
end

local SUBMODULES = {
  dirent = "dir",
  grp = "getgrgid getgrnam",
  poll = "poll rpoll",
  pwd = "getpwnam getpwuid",
  signal = "kill SIGHUP SIGINT SIGKILL SIGTERM",
  stdlib = "getenv setenv",
  time = "clock_gettime nanosleep time CLOCK_MONOTONIC CLOCK_REALTIME",
  unistd = "_exit access chown close dup2 exec execp fork getcwd getegid geteuid getgid getpid getuid pipe "
    .. "read rmdir sleep unlink write STDERR_FILENO STDIN_FILENO STDOUT_FILENO",
  ["sys.stat"] = "chmod lstat mkdir stat umask S_ISDIR S_ISLNK S_ISREG S_IRWXU S_IRUSR S_IWUSR S_IXUSR "
    .. "S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH",
  ["sys.time"] = "gettimeofday",
  ["sys.utsname"] = "uname",
  ["sys.wait"] = "wait WNOHANG",
}
local modules = { ["posix.errno"] = new_module("posix.errno", errors) }
local top_level = { sys = new_module("posix.sys", {}) }

for name, value in pairs(api) do
  top_level[name] = legacy[name] or value
end
for submodule, names in pairs(SUBMODULES) do
  local module = {}
  for name in string.gmatch(names, "%S+") do
    module[name] = api[name]
  end
  modules["posix." .. submodule] = new_module("posix." .. submodule, module)
  local parent = string.find(submodule, "^sys") and top_level.sys or top_level
  local name = string.match(submodule, "[^.]*$")
  parent[name] = rawget(parent, name) or module
end
modules.posix = new_module("posix", top_level)

return modules
