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
    local path, request = common.c_string(core.check_string(1, name, ...)), select(2, ...)
    if request == "target" and not follows then
      local target, message, errno = python("posix.readlink", path)
      return common.file_result("could not obtain link target", target, message, errno)
    end
    local info, message, errno = python("posix.stat", path, follows)
    if not info then
      return nil, "cannot obtain information from file '" .. path .. "': " .. message, errno
    end
    info.mode = MODES[math.floor(info.mode / 4096)]
    info.permissions = string.gsub(string.gsub(info.permissions, "[st]", "x"), "[ST]", "-")
    info.access, info.modification, info.change = info.atime, info.mtime, info.ctime
    info.atime, info.mtime, info.ctime = nil, nil, nil
    info.target = info.mode == "link" and python("posix.readlink", path) or nil
    if type(request) == "table" then
      common.report(common.ACCESS_TIME)
      for key, value in next, info do
        request[key] = value
      end
      return request
    end
    info = common.watch_access_time(info, "access")
    if type(request) == "string" or type(request) == "number" then
      return info[request] or core.fail("invalid attribute name '" .. request .. "'")
    end
    return info
  end
end

function lfs.currentdir()
  return python("posix.identity").cwd
end

function lfs.dir(...)
  local path = common.c_string(core.check_string(1, "dir", ...))
  local names, message = python("posix.dir", path)
  if not names then
    core.fail("cannot open " .. path .. ": " .. message)
  end
  local position, methods, directory = 0, {}, nil
  function methods.next(...)
    if not rawequal((...), directory) then
      core.type_error(1, "next", "directory metatable", ...)
    elseif not names then
      core.bad_argument(1, "next", "closed directory")
    end
    position = position + 1
    if names[position] then
      return names[position]
    end
    names = nil
  end
  function methods.close()
    names = nil
  end
  directory = core.userdata({ __index = methods, __close = methods.close })
  if core.version == 54 then
    return methods.next, directory, nil, directory -- The end of a `for` loop closes its fourth value.
  end
  return methods.next, directory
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

-- The modification time is by default the access time. That may have a fraction, and an explicit nil means 0.
function lfs.touch(...)
  local path, accessed = core.check_string(1, "touch", ...), nil
  if select("#", ...) > 1 then
    accessed = select(2, ...) == nil and 0 or math.modf(core.check_number(2, "touch", ...))
  end
  return succeeded(python("posix.set_mtime", path, common.optional_integer(3, "touch", accessed, ...)))
end

common.add_unsupported(lfs, "lfs", "chdir lock lock_dir setmode unlock")
common.report_missing_fields(lfs, "lfs", "_COPYRIGHT _DESCRIPTION")
core.globals.lfs = lfs -- The real library also sets this global variable.

return { lfs = lfs }
