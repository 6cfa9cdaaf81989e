-- Argument checks and result formats that the libraries in this folder share.
local core = ...
local common = {}

-- While the child of a posix.fork is running, this is the function that os.exit calls to end it.
common.exit_child = nil

-- The error number of the last function that failed on a file.
common.errno = 0

-- Like luaL_fileresult, this puts the file name in front of an error message.
function common.file_result(name, value, message, errno)
  if value == nil and message then
    common.errno = errno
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

-- Returns a function in place of one that the real library has. Calling it gives a finding and an error.
function common.unsupported(feature)
  return function()
    core.python("posix.unsupported", feature)
    core.fail("the workbench does not simulate " .. feature)
  end
end

-- Adds such a function to a module for each of the names that it does not have.
function common.add_unsupported(module, module_name, names)
  for name in string.gmatch(names, "%S+") do
    module[name] = module[name] or common.unsupported(module_name .. "." .. name)
  end
end

return common
