-- A built-in replacement for the parts of luaposix that Slurm scripts use. Returns a table of modules by
-- name.
local core = ...
local python = core.python
local common = core.import("stdlib/common")
local file_result = common.file_result

local TYPES = { [2] = "character device", [4] = "directory", [8] = "regular", [10] = "link" }
local api = { SIGHUP = 1, SIGINT = 2, SIGKILL = 9, SIGTERM = 15, CLOCK_REALTIME = 0, CLOCK_MONOTONIC = 1 }
local errors = python("posix.errors")

for _, members in ipairs({ errors, core.import("stdlib/process") }) do
  for name, value in pairs(members) do
    api[name] = value
  end
end

-- luaposix 33, which distributions pair with Lua 5.3, rejects a float such as 1000.0. Later releases accept it.
local function check_int(position, name, ...)
  local value = select(position, ...)
  if core.version == 53 and math.type(value) ~= "integer" or not tonumber(value) then
    core.type_error(position, name, "int", ...)
  end
  return (core.check_integer(position, name, ...))
end

for _, name in ipairs({ "getpid", "getuid", "geteuid", "getgid", "getegid", "getcwd" }) do
  api[name] = function()
    return python("posix.identity")[string.sub(name, -3)]
  end
end

for _, name in ipairs({ "getpwnam", "getpwuid", "getgrnam", "getgrgid" }) do
  local database = string.find(name, "pw") and "user" or "group"
  local check = string.find(name, "id$") and check_int or core.check_string
  api[name] = function(...)
    return (python("posix." .. database, check(1, name, ...)))
  end
end

for class, unit in pairs({ USR = 64, GRP = 8, OTH = 1 }) do
  api["S_IR" .. class], api["S_IW" .. class], api["S_IX" .. class] = 4 * unit, 2 * unit, unit
  api["S_IRWX" .. string.sub(class, 1, 1)] = 7 * unit
end

local function type_of(mode)
  return TYPES[math.floor(mode / 4096)]
end

for name, kind in pairs({ S_ISCHR = TYPES[2], S_ISDIR = TYPES[4], S_ISREG = TYPES[8], S_ISLNK = TYPES[10] }) do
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
  return python("posix.sleep", check_int(1, "sleep", ...))
end

function api.nanosleep(...)
  local time = core.check_type(1, "nanosleep", "table", ...)
  local seconds, nanoseconds = check_int(1, "nanosleep", time.tv_sec or 0), check_int(1, "nanosleep", time.tv_nsec or 0)
  if seconds < 0 or nanoseconds < 0 or nanoseconds >= 1e9 then
    return nil, "nanosleep: Invalid argument", errors.EINVAL
  end
  return python("posix.sleep", seconds + nanoseconds / 1e9)
end

function api.time()
  return (python("posix.now"))
end

function api.gettimeofday()
  local seconds, microseconds = python("posix.now")
  return { tv_sec = seconds, tv_usec = microseconds }
end

function api.clock_gettime(...)
  local clock = check_int(1, "clock_gettime", ...)
  if clock ~= api.CLOCK_REALTIME and clock ~= api.CLOCK_MONOTONIC then
    common.unsupported("a clock other than CLOCK_REALTIME and CLOCK_MONOTONIC")()
  end
  local seconds, microseconds = python("posix.now", clock == api.CLOCK_MONOTONIC)
  return { tv_sec = seconds, tv_nsec = microseconds * 1000 }
end

for _, name in ipairs({ "gmtime", "localtime" }) do
  api[name] = function(...)
    local date = core.library("os").date(name == "gmtime" and "!*t" or "*t", check_int(1, name, ...))
    return {
      tm_year = date.year - 1900, tm_mon = date.month - 1, tm_mday = date.day, tm_hour = date.hour,
      tm_min = date.min, tm_sec = date.sec, tm_wday = date.wday - 1, tm_yday = date.yday - 1, tm_isdst = 0,
    }
  end
end

function api.mktime(...)
  local tm = core.check_type(1, "mktime", "table", ...)
  return core.library("os").time({
    year = (tm.tm_year or 0) + 1900, month = (tm.tm_mon or 0) + 1, day = tm.tm_mday or 0,
    hour = tm.tm_hour or 0, min = tm.tm_min, sec = tm.tm_sec, isdst = (tm.tm_isdst or 0) > 0,
  })
end

function api.strftime(...)
  local template = core.check_string(1, "strftime", ...)
  return (python("posix.strftime", template, api.mktime(core.check_type(2, "strftime", "table", ...))))
end

function api.uname()
  local host = python("posix.identity").host
  return { sysname = "Linux", nodename = host, release = "6.1.0", version = "#1 SMP", machine = "x86_64" }
end

function api.getenv(...)
  local name = common.optional_string(1, "getenv", nil, ...)
  return (python(name and "os.getenv" or "posix.environment", (table.unpack or unpack)({ name })))
end

function api.setenv(...)
  local name, value = core.check_string(1, "setenv", ...), common.optional_string(2, "setenv", nil, ...)
  if value and select(3, ...) == false and api.getenv(name) then
    return 0
  end
  return python("posix.setenv", name, value)
end

function api.getgroups()
  return python("posix.groups")
end

function api.errno(...)
  local number = common.optional_integer(1, "errno", common.errno, ...)
  return python("posix.error_text", number), number
end

-- Like the `logger` tool, these succeed, and the message is discarded.
function api.openlog(...)
  core.check_string(1, "openlog", ...)
end

function api.syslog(...)
  check_int(1, "syslog", ...)
  core.check_string(2, "syslog", ...)
end

function api.closelog() end

local LOG_LEVELS = "LOG_EMERG LOG_ALERT LOG_CRIT LOG_ERR LOG_WARNING LOG_NOTICE LOG_INFO LOG_DEBUG"
local level = 0
for name in string.gmatch(LOG_LEVELS, "%S+") do
  api[name], level = level, level + 1
end
api.LOG_PID, api.LOG_USER, api.LOG_DAEMON = 1, 8, 24

function api.basename(...)
  local path = core.check_string(1, "basename", ...)
  return string.match(path, "([^/]+)/*$") or path == "" and "." or "/"
end

function api.dirname(...)
  local path = core.check_string(1, "dirname", ...)
  return string.match(path, "^(.*[^/])/+[^/]+/*$") or string.match(path, "^/") or "."
end

function api.readlink(...)
  local path = core.check_string(1, "readlink", ...)
  local target, message, errno = python("posix.readlink", path)
  return file_result(path, target, errno == errors.EINVAL and "not a symbolic link" or message, errno)
end

function api.realpath(...)
  return file_result("realpath", python("posix.realpath", core.check_string(1, "realpath", ...)))
end

function api.link(...)
  local target, path = core.check_string(1, "link", ...), core.check_string(2, "link", ...)
  if not select(3, ...) then
    common.unsupported("a hard link with posix.link")()
  end
  return python("posix.symlink", target, path)
end

function api.glob(...)
  local pattern = common.optional_string(1, "glob", "*", ...)
  if select(2, ...) and select(2, ...) ~= 0 then
    common.unsupported("the flags of posix.glob")()
  end
  return file_result(pattern, python("posix.glob", pattern))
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

function api.files(...)
  local names, position = api.dir(...), 0
  return function()
    position = position + 1
    return names[position]
  end
end

local legacy = core.import("stdlib/posix_legacy")(api, TYPES, check_int)

local function new_module(name, members)
  return setmetatable(members, {
    __index = function(_, key)
      if not core.muted then
        python("posix.unsupported", name .. "." .. core.tostring(key))
      end
    end,
  })
end

-- Every function of luaposix 33.4, and the simulated constants. A function that `api` lacks gives a finding.
local SUBMODULES = {
  ctype = "isgraph isprint",
  dirent = "dir files",
  errno = "errno set_errno",
  fcntl = "fcntl open posix_fadvise",
  fnmatch = "fnmatch",
  getopt = "getopt",
  glob = "glob",
  grp = "endgrent getgrent getgrgid getgrnam setgrent",
  libgen = "basename dirname",
  poll = "poll rpoll",
  pwd = "endpwent getpwent getpwnam getpwuid setpwent",
  sched = "sched_setscheduler",
  signal = "kill killpg raise signal SIGHUP SIGINT SIGKILL SIGTERM",
  stdio = "ctermid fdopen fileno rename",
  stdlib = "abort getenv grantpt mkdtemp mkstemp openpt ptsname realpath setenv unlockpt",
  syslog = "LOG_MASK closelog openlog setlogmask syslog LOG_PID LOG_USER LOG_DAEMON " .. LOG_LEVELS,
  termio = "tcdrain tcflow tcflush tcgetattr tcsendbreak tcsetattr",
  time = "clock_getres clock_gettime gmtime localtime mktime nanosleep strftime strptime time "
    .. "CLOCK_MONOTONIC CLOCK_REALTIME",
  unistd = "_exit access alarm chdir chown close crypt dup dup2 exec execp fdatasync fork fsync getcwd "
    .. "getegid geteuid getgid getgroups gethostid getlogin getpgrp getpid getppid getuid isatty link lseek "
    .. "nice pathconf pipe read readlink rmdir setpid sleep sync sysconf tcgetpgrp tcsetpgrp ttyname unlink "
    .. "write STDERR_FILENO STDIN_FILENO STDOUT_FILENO",
  utime = "utime",
  ["sys.msg"] = "msgget msgrcv msgsnd",
  ["sys.resource"] = "getrlimit setrlimit",
  ["sys.socket"] = "accept bind connect getaddrinfo getsockname listen recv recvfrom send sendto setsockopt "
    .. "shutdown socket socketpair",
  ["sys.stat"] = "chmod lstat mkdir mkfifo stat umask S_ISBLK S_ISCHR S_ISDIR S_ISFIFO S_ISLNK S_ISREG "
    .. "S_ISSOCK S_IRWXU S_IRUSR S_IWUSR S_IXUSR S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH",
  ["sys.statvfs"] = "statvfs",
  ["sys.time"] = "gettimeofday",
  ["sys.times"] = "times",
  ["sys.utsname"] = "uname",
  ["sys.wait"] = "wait WNOHANG",
}
local ONLY_AT_TOP_LEVEL = "creat euidaccess execx fadvise hostid openpty popen_pipeline timeradd timercmp timersub"

local modules, top_level = {}, { sys = new_module("posix.sys", {}) }
common.add_unsupported(api, "posix", ONLY_AT_TOP_LEVEL)
for submodule, names in next, SUBMODULES do
  local module = submodule == "errno" and errors or {}
  common.add_unsupported(api, "posix", names)
  for name in string.gmatch(names, "%S+") do
    module[name] = api[name]
  end
  modules["posix." .. submodule] = new_module("posix." .. submodule, module)
  local parent = string.find(submodule, "^sys%.") and top_level.sys or top_level
  parent[string.match(submodule, "[^.]*$")] = module
end
for _, members in ipairs({ api, legacy }) do
  for name, value in next, members do
    top_level[name] = value
  end
end
top_level.version = string.format("posix for %s / luaposix 33.4.0", _VERSION)
modules.posix = new_module("posix", top_level)

return modules
