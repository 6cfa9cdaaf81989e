-- Argument and result forms that io, os and package share.
local core = ...
local common = {}

-- Set while the code of a child that posix.fork made runs: what os.exit does there.
common.exit_child = nil

-- luaL_fileresult: a failure's message starts with the file's name.
function common.file_result(name, value, message, number)
  if value == nil and message then
    return nil, name .. ": " .. message, number
  end
  return value
end

-- luaL_execresult, from Lua 5.2 on.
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
