-- The io library, over the simulated host's files. Messages and result forms follow each Lua version.
local core = ...
local python, version = core.python, core.version
local common = core.import("stdlib/common")
local unpack = table.unpack or unpack

local io, methods = {}, {}
local metatable = version == 54 and {} or methods
local numbers = setmetatable({}, { __mode = "k" }) -- A handle's stream; false once it is closed.
local default = {}
local STANDARD_STREAMS = 3

-- Returning through this is no tail call, which would hide from an error the name that the script used.
local function no_tail_call(...)
  return ...
end

local function new_handle(number, message, code)
  if not number then
    return nil, message, code
  end
  local handle = core.userdata(metatable)
  numbers[handle] = number
  return handle
end

local function check_handle(name, ...)
  local number = numbers[(...) or false]
  if number == nil then
    core.type_error(1, name, "FILE*", ...)
  end
  return number
end

local function check_open(name, ...)
  local number = check_handle(name, ...)
  if not number then
    core.fail("attempt to use a closed file")
  end
  return number
end

local function default_number(which)
  local number = numbers[default[which]]
  if not number then
    core.fail((version == 54 and "default " or "standard ") .. which .. " file is closed")
  end
  return number
end

local function close(handle)
  local number = numbers[handle]
  if number < STANDARD_STREAMS then
    return nil, "cannot close standard file"
  end
  numbers[handle] = false
  local status = python("io.close", number)
  if status == true or version == 51 then
    return true
  end
  return common.exec_result(status)
end

local function read_one(number, position, format)
  if type(format) == "number" then
    local size = core.check_integer(1, "read", format)
    return python("io.read", number, size >= 0 and size or nil)
  elseif type(format) ~= "string" and version > 51 then
    core.bad_argument(position, "read", "string expected, got " .. type(format))
  end
  local letter = type(format) == "string" and string.match(format, version == 51 and "^%*(.?)" or "^%*?(.?)")
  if letter == "l" or (letter == "L" and version > 51) then
    return python("io.read_line", number, letter == "L")
  elseif letter == "a" then
    return python("io.read", number)
  elseif letter == "n" then
    local numeral, message, code = python("io.read_numeral", number)
    return numeral and tonumber(numeral), message, code
  end
  core.bad_argument(position, "read", letter and "invalid format" or "invalid option")
end

-- `before` is the number of arguments ahead of the formats.
local function read(number, before, ...)
  local values, count = { ... }, select("#", ...)
  if count == 0 then
    values[1], count = "*l", 1
  end
  for index = 1, count do
    local value, message, code = read_one(number, before + index, values[index])
    if message then
      return nil, message, code
    end
    values[index] = value
    if value == nil then
      return unpack(values, 1, index)
    end
  end
  return unpack(values, 1, count)
end

-- Its arguments from `first` on are written.
local function write(handle, number, name, first, ...)
  local texts = { ... }
  for index = first, select("#", ...) do
    local value = texts[index]
    if type(value) == "number" and version > 51 and math.type(value) == "float" then
      texts[index] = string.format("%.14g", value)
    elseif type(value) ~= "string" then
      texts[index] = core.check_string(index, name, ...)
    end
  end
  local done, message, code = python("io.write", number, table.concat(texts, "", first, select("#", ...)))
  if not done then
    return nil, message, code
  end
  return version == 51 or handle
end

local function lines(handle, closes, ...)
  local formats, count = { ... }, version == 51 and 0 or select("#", ...)
  local function finish(...)
    local value, message = ...
    if value ~= nil then
      return ...
    elseif message then
      core.fail(message)
    elseif closes then
      close(handle)
    end
  end
  return function()
    if not numbers[handle] then
      core.fail("file is already closed")
    end
    return finish(read(numbers[handle], 1, unpack(formats, 1, count)))
  end
end

local function open_or_raise(name, path, mode)
  local handle, message = new_handle(python("io.open", path, mode))
  if not handle and version == 51 then
    core.bad_argument(1, name, path .. ": " .. message)
  elseif not handle then
    core.fail("cannot open file '" .. path .. "' (" .. message .. ")")
  end
  return handle
end

local function default_file(which, mode, ...)
  local name, choice = "io." .. which, ...
  if type(choice) == "string" or type(choice) == "number" then
    default[which] = open_or_raise(name, core.check_string(1, name, ...), mode)
  elseif choice ~= nil then
    check_open(name, ...)
    default[which] = choice
  end
  return default[which]
end

function methods.close(...)
  check_open("close", ...)
  return close((...))
end

function methods.flush(...)
  python("io.flush", check_open("flush", ...))
  return true
end

function methods.lines(...)
  check_open("lines", ...)
  return lines((...), false, select(2, ...))
end

function methods.read(...)
  return no_tail_call(read(check_open("read", ...), 1, select(2, ...)))
end

function methods.seek(...)
  local number = check_open("seek", ...)
  local whence = common.option(2, "seek", "cur", { set = true, cur = true, ["end"] = true }, ...)
  return python("io.seek", number, whence, common.optional_integer(3, "seek", 0, ...))
end

function methods.setvbuf(...)
  local number = check_open("setvbuf", ...)
  local mode = common.option(2, "setvbuf", nil, { no = true, full = true, line = true }, ...)
  return python("io.setvbuf", number, mode)
end

function methods.write(...)
  return no_tail_call(write((...), check_open("write", ...), "write", 2, ...))
end

metatable.__index = methods
metatable.__name = version > 51 and "FILE*" or nil

function metatable.__tostring(...)
  return "file (" .. (check_handle("tostring", ...) and core.address((...)) or "closed") .. ")"
end

function metatable.__gc(handle)
  if numbers[handle] then
    close(handle)
  end
end

metatable.__close = version == 54 and metatable.__gc or nil

function io.close(...)
  if select("#", ...) == 0 then
    return methods.close(default.output)
  end
  check_open("io.close", ...)
  return close((...))
end

function io.flush()
  return python("io.flush", default_number("output"))
end

function io.input(...)
  return (default_file("input", "r", ...))
end

function io.output(...)
  return (default_file("output", "w", ...))
end

function io.lines(...)
  if (...) == nil then
    check_open("io.lines", default.input)
    return lines(default.input, false, unpack({ ... }, 2, select("#", ...)))
  end
  local path = core.check_string(1, "io.lines", ...)
  local handle = open_or_raise("io.lines", path, "r")
  if version == 54 then
    return lines(handle, true, select(2, ...)), nil, nil, handle
  end
  return lines(handle, true, select(2, ...))
end

function io.open(...)
  local path = core.check_string(1, "io.open", ...)
  local mode = common.optional_string(2, "io.open", "r", ...)
  if version > 51 and not string.find(mode, "^[rwa]%+?b*$") then
    core.bad_argument(2, "io.open", "invalid mode")
  end
  return common.file_result(path, new_handle(python("io.open", path, mode)))
end

function io.popen(...)
  local line = core.check_string(1, "io.popen", ...)
  local mode = common.optional_string(2, "io.popen", "r", ...)
  if version > 51 and mode ~= "r" and mode ~= "w" then
    core.bad_argument(2, "io.popen", "invalid mode")
  end
  return common.file_result(line, new_handle(python("io.popen", line, mode)))
end

function io.read(...)
  return no_tail_call(read(default_number("input"), 0, ...))
end

function io.tmpfile()
  return new_handle(python("io.tmpfile"))
end

function io.type(...)
  if select("#", ...) == 0 then
    core.bad_argument(1, "io.type", "value expected")
  end
  local number = numbers[(...) or false]
  return number and "file" or number == false and "closed file" or nil
end

function io.write(...)
  return no_tail_call(write(default.output, default_number("output"), "io.write", 1, ...))
end

io.stdin, io.stdout, io.stderr = new_handle(0), new_handle(1), new_handle(2)
default.input, default.output = io.stdin, io.stdout

return io
