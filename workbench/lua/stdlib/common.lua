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

return common
