-- Argument checks and result formats that the libraries in this folder share.
local core = ...
local common = {}

-- While the child of a posix.fork is running, this is the function that os.exit calls to end it.
common.exit_child = nil

-- Like luaL_fileresult, this puts the file name in front of an error message.
function common.file_result(name, value, message, errno)
  if value == nil and message then
    return nil, name .. ": " .. message, errno
  end
  return value
end

-- Returns an exit status as luaL_execresult does in Lua 5.2 and later.
function common.exec_result(status)
  return status == 0 or nil, "exit", status
end

function common.optional_string(position, name, default, ...)
  if ({ ... })[position] == nil then
    return default
  end
  return (core.check_string(position, name, ...))
end

function common.optional_integer(position, name, default, ...)
  if ({ ... })[position] == nil then
    return default
  end
  return (core.check_integer(position, name, ...))
end

function common.option(position, name, default, choices, ...)
  local choice = default
  if not default or ({ ... })[position] ~= nil then
    choice = core.check_string(position, name, ...)
  end
  if not choices[choice] then
    core.bad_argument(position, name, "invalid option '" .. choice .. "'")
  end
  return choice
end

-- Returns the part of a text that a C function sees.
function common.c_string(text)
  return string.sub(text, 1, (string.find(text, "\0", 1, true) or 0) - 1)
end

-- Gives a `not-modelled` finding, unless it is the debugger that evaluates an expression.
function common.report(feature)
  if not core.muted then
    core.python("posix.unsupported", feature)
  end
end

-- Gives a `not-modelled` finding for a use of luaposix that only some of its versions allow. If the use fails
-- here, `failed_name` is the function or field, and the error that follows does not count as the script's own.
function common.report_luaposix_version(explanation, failed_name)
  if not core.muted then
    core.python("posix.version_difference", explanation, failed_name)
  end
end

-- Returns a function in place of one that the real library has. Calling it gives a finding and an error.
function common.unsupported(feature)
  return function()
    common.report(feature)
    core.fail("the workbench does not simulate " .. feature)
  end
end

-- Adds such a function to a module for each of the names that it does not have.
function common.add_unsupported(module, module_name, names)
  for name in string.gmatch(names, "%S+") do
    module[name] = module[name] or common.unsupported(module_name .. "." .. name)
  end
end

-- Makes a module give a finding when a script reads one of the named fields, or without `names`, any field
-- that the module lacks.
function common.report_missing_fields(module, module_name, names)
  return setmetatable(module, {
    __index = function(_, key)
      key = core.tostring(key)
      if not names or string.find(" " .. names .. " ", " " .. key .. " ", 1, true) then
        common.report(module_name .. "." .. key)
      end
    end,
  })
end

common.ACCESS_TIME = "the access time of a file, which is given as its modification time"

-- Returns a table with a file's attributes that gives a finding when the script reads its access time, either
-- by name or by listing the table.
function common.watch_access_time(attributes, access_key)
  local function read(_, key)
    if key == access_key then
      common.report(common.ACCESS_TIME)
    end
    return attributes[key]
  end
  local function write(_, key, value)
    attributes[key] = value
  end
  local function list(is_for_debugger)
    read(nil, not is_for_debugger and access_key)
    return attributes
  end
  return core.import("prelude/tracked_tables").new({}, read, write, list)
end

return common
