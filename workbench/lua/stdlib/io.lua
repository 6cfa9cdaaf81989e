-- The io library, on the simulated host's files. Its messages and results match each Lua version.
local core = ...
local python, version = core.python, core.version
local common = core.import("stdlib/common")
local unpack = table.unpack or unpack

local io, methods = {}, {}
local metatable = version == 54 and {} or methods
-- This maps each file handle to the number of its stream in Python, or to false once it is closed.
local stream_ids = setmetatable({}, { __mode = "k" })
local default = {}
local STANDARD_STREAMS = 3

-- Wrapping a call in this prevents a tail call, which would hide the function's name from error messages.
local function no_tail_call(...)
  return ...
end

local function new_handle(stream_id, message, errno)
  if not stream_id then
    return nil, message, errno
  end
  local handle = core.userdata(metatable)
  stream_ids[handle] = stream_id
  return handle
end

local function check_handle(name, ...)
  local stream_id = stream_ids[(...) or false]
  if stream_id == nil then
    core.type_error(1, name, "FILE*", ...)
  end
  return stream_id
end

local function check_open(name, ...)
  local stream_id = check_handle(name, ...)
  if not stream_id then
    core.fail("attempt to use a closed file")
  end
  return stream_id
end

local function default_stream_id(which)
  local stream_id = stream_ids[default[which]]
  if not stream_id then
    core.fail((version == 54 and "default " or "standard ") .. which .. " file is closed")
  end
  return stream_id
end

local function close(handle)
  local stream_id = stream_ids[handle]
  if stream_id < STANDARD_STREAMS then
    return nil, "cannot close standard file"
  end
  stream_ids[handle] = false
  local status, message, errno = python("io.close", stream_id)
  if message then
    return nil, message, errno
  elseif status == true or version == 51 then
    return true
  end
  return common.exec_result(status)
end

local function read_one(stream_id, position, format)
  if type(format) == "number" then
    local size = core.check_integer(position, "read", unpack({ [position] = format }, 1, position))
    return python("io.read", stream_id, size >= 0 and size or nil)
  elseif type(format) ~= "string" and version > 51 then
    core.bad_argument(position, "read", "string expected, got " .. type(format))
  end
  local letter = type(format) == "string" and string.match(format, version == 51 and "^%*(.?)" or "^%*?(.?)")
  if letter == "l" or (letter == "L" and version > 51) then
    return python("io.read_line", stream_id, letter == "L")
  elseif letter == "a" then
    return python("io.read", stream_id)
  elseif letter == "n" then
    local numeral, message, errno = python("io.read_numeral", stream_id)
    return numeral and tonumber(numeral), message, errno
  end
  core.bad_argument(position, "read", letter and "invalid format" or "invalid option")
end

-- `offset` is the number of arguments that come before the formats.
local function read(stream_id, offset, ...)
  local values, count = { ... }, select("#", ...)
  if count == 0 then
    values[1], count = "*l", 1
  end
  for index = 1, count do
    local value, message, errno = read_one(stream_id, offset + index, values[index])
    if message then
      return nil, message, errno
    end
    values[index] = value
    if value == nil then
      return unpack(values, 1, index)
    end
  end
  return unpack(values, 1, count)
end

-- Writes the variable arguments, starting at position `first`.
local function write(handle, stream_id, name, first, ...)
  local texts = { ... }
  for index = first, select("#", ...) do
    local value = texts[index]
    if type(value) == "number" and version > 51 and math.type(value) == "float" then
      texts[index] = string.format("%.14g", value)
    elseif type(value) ~= "string" then
      texts[index] = core.check_string(index, name, ...)
    end
  end
  local ok, message, errno = python("io.write", stream_id, table.concat(texts, "", first, select("#", ...)))
  if not ok then
    return nil, message, errno
  end
  return version == 51 or handle
end

local function lines(handle, close_at_end, ...)
  local formats, count = { ... }, version == 51 and 0 or select("#", ...)
  local function finish(...)
    local value, message = ...
    if value ~= nil then
      return ...
    elseif message then
      core.fail(message)
    elseif close_at_end then
      close(handle)
    end
  end
  return function()
    if not stream_ids[handle] then
      core.fail("file is already closed")
    end
    return finish(read(stream_ids[handle], 1, unpack(formats, 1, count)))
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
  return python("io.flush", (check_open("flush", ...)))
end

function methods.lines(...)
  check_open("lines", ...)
  return lines((...), false, select(2, ...))
end

function methods.read(...)
  return no_tail_call(read(check_open("read", ...), 1, select(2, ...)))
end

function methods.seek(...)
  local stream_id = check_open("seek", ...)
  local whence = common.option(2, "seek", "cur", { set = true, cur = true, ["end"] = true }, ...)
  return python("io.seek", stream_id, whence, common.optional_integer(3, "seek", 0, ...))
end

function methods.setvbuf(...)
  local stream_id = check_open("setvbuf", ...)
  local mode = common.option(2, "setvbuf", nil, { no = true, full = true, line = true }, ...)
  return python("io.setvbuf", stream_id, mode)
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
  if stream_ids[handle] then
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
  return python("io.flush", default_stream_id("output"))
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
  return no_tail_call(read(default_stream_id("input"), 0, ...))
end

function io.tmpfile()
  return new_handle(python("io.tmpfile"))
end

function io.type(...)
  if select("#", ...) == 0 then
    core.bad_argument(1, "io.type", "value expected")
  end
  local stream_id = stream_ids[(...) or false]
  return stream_id and "file" or stream_id == false and "closed file" or nil
end

function io.write(...)
  return no_tail_call(write(default.output, default_stream_id("output"), "io.write", 1, ...))
end

io.stdin, io.stdout, io.stderr = new_handle(0), new_handle(1), new_handle(2)
default.input, default.output = io.stdin, io.stdout

return io
