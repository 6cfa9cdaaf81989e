-- A built-in replacement for the parts of luaposix that Slurm scripts use. Returns a table of modules by
-- name.
local core = ...
local python = core.python
local common, arguments = core.import("stdlib/common"), core.import("stdlib/posix_arguments")
local file_result = common.file_result

local TYPES = { [2] = "character device", [4] = "directory", [8] = "regular", [10] = "link" }
-- luaposix 33 does not support Lua 5.4, so there the functions follow luaposix 36.
local IS_LUAPOSIX_36 = core.version == 54
local GLOB_NOMATCH = 3
local api = { SIGHUP = 1, SIGINT = 2, SIGKILL = 9, SIGTERM = 15 }
local define = arguments.definer(api)
local errors = python("posix.errors")

for _, members in ipairs({ errors, core.import("stdlib/process"), core.import("stdlib/posix_time") }) do
  for name, value in pairs(members) do
    api[name] = value
  end
end

for _, name in ipairs({ "getpid", "getuid", "geteuid", "getgid", "getegid", "getcwd" }) do
  define(name, "", function()
    return python("posix.identity")[string.sub(name, -3)]
  end)
end

for name, key_type in pairs({ getpwnam = "string", getpwuid = "int", getgrnam = "string", getgrgid = "int" }) do
  define(name, key_type, function(key)
    return (python(string.find(name, "pw") and "posix.user" or "posix.group", key))
  end)
end

for class, unit in pairs({ USR = 64, GRP = 8, OTH = 1 }) do
  api["S_IR" .. class], api["S_IW" .. class], api["S_IX" .. class] = 4 * unit, 2 * unit, unit
  api["S_IRWX" .. string.sub(class, 1, 1)] = 7 * unit
end

for name, file_type in pairs({ S_ISCHR = 2, S_ISDIR = 4, S_ISREG = 8, S_ISLNK = 10 }) do
  define(name, "# int", function(mode)
    return math.floor(mode / 4096) % 16 == file_type and 1 or 0
  end)
end

for name, follows in pairs({ stat = true, lstat = false }) do
  define(name, "string", function(path)
    local info, message, errno = file_result(path, python("posix.stat", path, follows))
    if not info then
      return nil, message, errno
    end
    info.permissions = nil
    local status = {}
    for key, value in pairs(info) do
      status["st_" .. key] = value
    end
    return common.watch_access_time(status, "st_atime")
  end)
end

for name, is_folder in pairs({ rmdir = true, unlink = false }) do
  define(name, "string", function(path)
    return file_result(path, python("posix.remove", path, is_folder))
  end)
end

define("uname", "", function()
  local host = python("posix.identity").host
  return { sysname = "Linux", nodename = host, release = "6.1.0", version = "#1 SMP", machine = "x86_64" }
end)

define("getenv", "# ?string", function(name)
  if name then
    return (python("os.getenv", name))
  end
  return python("posix.environment")
end)

define("setenv", "string ?string ?any", function(name, value, overwrites)
  if value and overwrites == false and api.getenv(name) then
    return 0
  end
  return python("posix.setenv", name, value)
end)

define("getgroups", "", function()
  return python("posix.groups")
end)

define("errno", "?int", function(number)
  return python("posix.describe_error", number)
end)

-- Like the `logger` tool, these succeed, and the message is discarded.
for name, signature in pairs({ openlog = "string ?int ?int", syslog = "int string", closelog = "" }) do
  define(name, signature, function() end)
end

local LOG_LEVELS = "LOG_EMERG LOG_ALERT LOG_CRIT LOG_ERR LOG_WARNING LOG_NOTICE LOG_INFO LOG_DEBUG"
local level = 0
for name in string.gmatch(LOG_LEVELS, "%S+") do
  api[name], level = level, level + 1
end
api.LOG_PID, api.LOG_USER, api.LOG_DAEMON = 1, 8, 24

define("basename", "string", function(path)
  return string.match(path, "([^/]+)/*$") or path == "" and "." or "/"
end)

define("dirname", "string", function(path)
  local root = string.match(path, "^/*") -- POSIX allows a path to start with exactly two slashes.
  return string.match(path, "^(.*[^/])/+[^/]+/*$") or root == "//" and root or root ~= "" and "/" or "."
end)

define("readlink", "string", function(path)
  local target, message, errno = python("posix.readlink", path)
  return file_result(path, target, errno == errors.EINVAL and "not a symbolic link" or message, errno)
end)

define("realpath", "# string", function(path)
  return file_result("realpath", python("posix.realpath", path))
end)

define("link", "string string ?boolean", function(target, path, is_symbolic)
  if not is_symbolic then
    common.unsupported("a hard link with posix.link")()
  end
  return python("posix.symlink", target, path)
end)

define("glob", IS_LUAPOSIX_36 and "?string int" or "?string", function(pattern, flags)
  if flags and flags ~= 0 then
    common.unsupported("the flags of posix.glob")()
  end
  local paths, message, errno = python("posix.glob", pattern or "*")
  if IS_LUAPOSIX_36 and not paths then
    return nil, GLOB_NOMATCH
  end
  return file_result(pattern or "*", paths, message, errno)
end)

define("access", "string # ?string", function(path, letters)
  local invalid = string.match(letters or "", "[^rwxf ]")
  if invalid then
    core.bad_argument(2, "access", "invalid mode option '" .. invalid .. "'")
  end
  return file_result(path, python("posix.access", path, letters or ""))
end)

define("chmod", "string # int", function(path, mode)
  return file_result(path, python("posix.chmod", path, mode))
end)

define("chown", "string ?owner ?owner", function(path, user, group)
  return file_result(path, python("posix.chown", path, user or -1, group or -1))
end)

local function list_folder(name, path)
  local names, message = python("posix.dir", path or ".")
  return names or core.bad_argument(1, name, (path or ".") .. ": " .. message)
end

define("dir", "?string", function(path)
  local names = list_folder("dir", path)
  if IS_LUAPOSIX_36 then
    return names
  end
  return names, #names
end)

define("files", "?string", function(path)
  local names, position = list_folder("files", path), 0
  return function()
    position = position + 1
    return names[position]
  end
end)

define("mkdir", "string # ?int", function(path, mode)
  return file_result(path, python("posix.mkdir", path, mode or 511))
end)

define("umask", "# int", function(mask)
  return python("posix.umask", mask)
end)

local legacy = core.import("stdlib/posix_legacy")(api, TYPES)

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

-- `namespace` has the submodules by their path, such as `namespace.sys.stat`.
local modules, top_level, namespace = {}, {}, { sys = {} }
common.add_unsupported(api, "posix", ONLY_AT_TOP_LEVEL)
for submodule, names in next, SUBMODULES do
  local module = submodule == "errno" and errors or {}
  common.add_unsupported(api, "posix", names)
  for name in string.gmatch(names, "%S+") do
    module[name] = api[name]
  end
  modules["posix." .. submodule] = common.report_missing_fields(module, "posix." .. submodule)
  local parent = string.find(submodule, "^sys%.") and namespace.sys or namespace
  parent[string.match(submodule, "[^.]*$")] = module
end
for _, members in ipairs({ api, legacy }) do
  for name, value in next, members do
    top_level[name] = value
  end
end
top_level.version = "posix for " .. _VERSION .. " / luaposix " .. (IS_LUAPOSIX_36 and "36.3" or "33.4.0")
modules.posix = common.report_missing_fields(top_level, "posix")

local GLOBAL_HAS_FUNCTIONS = "The global variable `posix` has the functions only up to version 32. "
  .. 'Write `local posix = require("posix")` for later versions.'

local function needs_require(name, first_version)
  return "Before version " .. first_version .. ", a submodule such as posix." .. name .. " is not a field of "
    .. '`posix`. Use the result of `require("posix.' .. name .. '")`, which works in versions 33 to 36.'
end

-- Returns the value of a name such as `posix.time`, which is both a function and a submodule in luaposix 36.
local function function_and_submodule(name, body)
  return setmetatable({}, {
    __call = function(_, ...)
      return body(...)
    end,
    __index = function(_, key)
      common.report_luaposix_version(needs_require(name, "36"))
      return namespace[name][key]
    end,
    __pairs = function()
      common.report_luaposix_version(needs_require(name, "36"))
      return core.library("pairs")(namespace[name])
    end,
  })
end

if IS_LUAPOSIX_36 then
  for name, module in next, namespace do
    local same_name = rawget(top_level, name)
    if name ~= "sys" then
      top_level[name] = same_name and function_and_submodule(name, same_name) or module
    end
  end
end

local report_missing = getmetatable(top_level).__index
getmetatable(top_level).__index = function(_, key)
  if not namespace[key] then
    return report_missing(nil, key)
  end
  local explanation = key == "sys" and needs_require("sys.stat", "36.2") or needs_require(key, "34")
  common.report_luaposix_version(explanation, not IS_LUAPOSIX_36 and "posix." .. key or nil)
  return IS_LUAPOSIX_36 and namespace[key] or nil
end

if core.version == 51 and not core.globals.posix then
  -- In luaposix 33, the global variable has only the submodules. In luaposix 32, it has the functions.
  -- A name that is both gets a callable copy of the submodule, because the result of `require` is not callable.
  local callable = {}
  for name, module in next, namespace do
    local same_name = rawget(top_level, name)
    if same_name then
      local copy = {}
      for key, value in next, module do
        copy[key] = value
      end
      callable[name] = setmetatable(copy, {
        __index = module,
        __call = function(_, ...)
          common.report_luaposix_version(GLOBAL_HAS_FUNCTIONS)
          return same_name(...)
        end,
      })
    end
  end
  core.globals.posix = setmetatable({}, {
    __index = function(_, key)
      if not namespace[key] then
        common.report_luaposix_version(GLOBAL_HAS_FUNCTIONS)
      end
      return callable[key] or namespace[key] or top_level[key]
    end,
  })
end

return modules
