-- A built-in replacement for LuaFileSystem 1.8. Returns a table of modules by name.
local core = ...
local python = core.python
local common = core.import("stdlib/common")

local MODES = { [2] = "char device", [4] = "directory", [8] = "file", [10] = "link" }
local lfs = { _VERSION = "LuaFileSystem 1.8.0" }

local function succeeded(value, message, errno)
  if value == nil then
    return nil, message, errno
  end
  return true
end

for name, follows in pairs({ attributes = true, symlinkattributes = false }) do
  lfs[name] = function(...)
    local path, request = core.check_string(1, name, ...), select(2, ...)
    local info, message, errno = python("posix.stat", path, follows)
    if not info then
      return nil, "cannot obtain information from file '" .. path .. "': " .. message, errno
    end
    info.mode = MODES[math.floor(info.mode / 4096)]
    info.access, info.modification, info.change = info.atime, info.mtime, info.ctime
    info.atime, info.mtime, info.ctime = nil, nil, nil
    info.target = info.mode == "link" and python("posix.readlink", path) or nil
    if type(request) == "string" then
      return info[request] or core.fail("invalid attribute name '" .. request .. "'")
    end
    local result = type(request) == "table" and request or {}
    for key, value in next, info do
      result[key] = value
    end
    return result
  end
end

function lfs.currentdir()
  return python("posix.identity").cwd
end

function lfs.dir(...)
  local path = core.check_string(1, "dir", ...)
  local names, message = python("posix.dir", path)
  if not names then
    core.fail("cannot open " .. path .. ": " .. message)
  end
  local position, methods = 0, {}
  function methods.next()
    if not names then
      core.bad_argument(1, "next", "closed directory")
    end
    position = position + 1
    local name = names[position]
    names = name and names
    return name
  end
  function methods.close()
    names = nil
  end
  return methods.next, core.userdata({ __index = methods })
end

function lfs.mkdir(...)
  return succeeded(python("posix.mkdir", core.check_string(1, "mkdir", ...), tonumber("775", 8)))
end

function lfs.rmdir(...)
  return succeeded(python("posix.remove", core.check_string(1, "rmdir", ...), true))
end

function lfs.link(...)
  local target, path = core.check_string(1, "link", ...), core.check_string(2, "link", ...)
  if not select(3, ...) then
    common.unsupported("a hard link with lfs.link")()
  end
  return succeeded(python("posix.symlink", target, path))
end

function lfs.touch(...)
  local path, accessed = core.check_string(1, "touch", ...), common.optional_integer(2, "touch", nil, ...)
  return succeeded(python("posix.set_mtime", path, common.optional_integer(3, "touch", accessed, ...)))
end

common.add_unsupported(lfs, "lfs", "chdir lock lock_dir setmode unlock")
core.globals.lfs = lfs -- The real library also sets this global variable.

return { lfs = lfs }
