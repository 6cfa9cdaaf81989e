-- A built-in replacement for lua-cjson 2.1. Returns a table of modules by name.
local core = ...
local common = core.import("stdlib/common")
local tracked = core.import("prelude/tracked_tables")

-- For each function that configures a module: the names of the settings that its arguments change.
local SETTERS = {
  encode_sparse_array = { "convert_sparse", "sparse_ratio", "sparse_safe" },
  encode_max_depth = { "encode_depth" }, decode_max_depth = { "decode_depth" },
  encode_number_precision = { "precision" }, encode_keep_buffer = { "keep_buffer" },
  encode_invalid_numbers = { "encode_invalid" }, decode_invalid_numbers = { "decode_invalid" },
}
local DEFAULTS = {
  convert_sparse = false, sparse_ratio = 2, sparse_safe = 10, encode_depth = 1000, decode_depth = 1000,
  precision = 14, keep_buffer = true, encode_invalid = false, decode_invalid = true,
}
-- Only OpenResty's version of the library, which a site may have instead, has these.
local OPENRESTY_FIELDS = "array_mt decode_array_with_array_mt empty_array empty_array_mt "
  .. "encode_empty_table_as_object encode_escape_forward_slash encode_skip_unsupported_value_types"
local SWITCHES = { on = true, off = false }
local NUMERALS = {
  -- Each pattern has the suffix that makes Lua read the numeral as a float.
  { "^[-+]?0[xX]%x*%.?%x*[pP][-+]?%d+", "" }, { "^[-+]?0[xX]%x*%.?%x*", "p0" },
  { "^[-+]?%d*%.?%d*[eE][-+]?%d+", "" }, { "^[-+]?%d*%.?%d*", "e0" },
}
local ESCAPES = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local PUNCTUATION = {
  ["{"] = "T_OBJ_BEGIN", ["}"] = "T_OBJ_END", ["["] = "T_ARR_BEGIN", ["]"] = "T_ARR_END",
  [":"] = "T_COLON", [","] = "T_COMMA",
}
local null = core.userdata({
  __tostring = function()
    return "userdata: (nil)"
  end,
})
local KEYWORDS = { ["true"] = true, ["false"] = false, null = null }

local function raise(message)
  error(message, 0)
end

local escaped = {}
for letter, character in pairs(ESCAPES) do
  escaped[character] = "\\" .. letter
end

local function quote(text)
  return '"' .. string.gsub(text, '[%c"\\/]', function(character)
    return escaped[character] or string.format("\\u%04x", string.byte(character))
  end) .. '"'
end

-- Returns the length of a table that is encoded as an array, or 0 for any other table.
local function list_length(value, settings)
  local highest, count = 0, 0
  for key in next, value do
    if type(key) ~= "number" or key < 1 or key ~= math.floor(key) then
      return 0
    elseif key >= 2 ^ 31 then
      common.report("cjson.encode of a table with a key that does not fit in 32 bits")
      return 0
    end
    highest, count = math.max(highest, key), count + 1
  end
  if settings.sparse_ratio > 0 and highest > settings.sparse_safe and highest > settings.sparse_ratio * count then
    return settings.convert_sparse and 0 or raise("Cannot serialise table: excessively sparse array")
  end
  return highest
end

local function encode(value, settings, depth)
  local kind = type(value)
  if value == nil or rawequal(value, null) then
    return "null"
  elseif kind == "string" then
    return quote(value)
  elseif kind == "boolean" then
    return tostring(value)
  elseif kind == "number" and value - value == 0 then
    return string.format("%." .. settings.precision .. "g", value)
  elseif kind == "number" and settings.encode_invalid then
    return settings.encode_invalid == "null" and "null" or value ~= value and "nan" or tostring(value)
  elseif kind ~= "table" then
    local reason = kind == "number" and "must not be NaN or Inf" or "type not supported"
    raise("Cannot serialise " .. kind .. ": " .. reason)
  elseif depth > settings.encode_depth then
    raise("Cannot serialise, excessive nesting (" .. depth .. ")")
  end
  value = tracked.contents(value) -- A hook's arguments keep their entries in a hidden table.
  local items, length = {}, list_length(value, settings)
  for index = 1, length do
    items[index] = encode(rawget(value, index), settings, depth + 1)
  end
  if length > 0 then
    return "[" .. table.concat(items, ",") .. "]"
  end
  for key, item in next, value do
    if type(key) ~= "string" and type(key) ~= "number" then
      raise("Cannot serialise " .. type(key) .. ": table key must be a number or string")
    end
    local name = type(key) == "number" and encode(key, settings) or key
    items[#items + 1] = quote(name) .. ":" .. encode(item, settings, depth + 1)
  end
  table.sort(items) -- The real library uses hash order, which is not deterministic.
  return "{" .. table.concat(items, ",") .. "}"
end

-- Reads the string whose opening quote is at `start`. Returns its text and the position after it, or else
-- nil, the position of the error and a message.
local function read_string(text, start)
  local pieces, position = {}, start + 1
  while true do
    local plain, mark, after = string.match(text, '^([^"\\]*)(.?)()', position)
    pieces[#pieces + 1] = plain
    local letter = string.sub(text, after, after)
    if mark == '"' then
      return table.concat(pieces), after
    elseif mark == "" then
      return nil, after, "unexpected end of string"
    elseif letter == "u" then
      local escape = string.match(text, "^\\u[dD][89abAB]%x%x\\u%x%x%x%x", after - 1)
        or string.match(text, "^\\u%x%x%x%x", after - 1)
      local character = escape and core.python("package.unescape", escape)
      if not character then
        return nil, after - 1, "invalid unicode escape code"
      end
      pieces[#pieces + 1], position = character, after - 1 + #escape
    elseif ESCAPES[letter] then
      pieces[#pieces + 1], position = ESCAPES[letter], after + 1
    else
      return nil, after - 1, "invalid escape code"
    end
  end
end

-- Reads a number as C's strtod does. Returns its value and its length, or nothing.
local function read_number(text, start)
  local sign, word = string.match(string.lower(string.sub(text, start, start + 8)), "^([-+]?)(%a*)")
  word = string.match(word, "^infinity") or string.sub(word, 1, 3)
  if word == "nan" or word == "inf" or word == "infinity" then
    local payload = word == "nan" and string.match(text, "^%([%w_]*%)", start + #sign + #word) or ""
    local magnitude = word == "nan" and math.abs(0 / 0) or math.huge
    return sign == "-" and -magnitude or magnitude, #sign + #word + #payload
  end
  for _, form in ipairs(NUMERALS) do
    local numeral = string.match(text, form[1], start)
    local number = numeral and tonumber(numeral .. form[2])
    if number then
      return number, #numeral
    end
  end
end

-- Reads the next token. Returns its kind, its value, its position and the position after it.
local function read_token(text, position, settings)
  local start, mark = string.match(text, "^[ \t\r\n]*()(.?)", position)
  if mark == "" or PUNCTUATION[mark] then
    return PUNCTUATION[mark] or "T_END", nil, start, start + #mark
  elseif mark == '"' then
    local value, after, message = read_string(text, start)
    return message or "T_STRING", value, message and after or start, after
  end
  for word, value in pairs(KEYWORDS) do
    if string.sub(text, start, start + #word - 1) == word then
      return word == "null" and "T_NULL" or "T_BOOLEAN", value, start, start + #word
    end
  end
  local beginning = string.lower(string.sub(text, start, start + 3))
  local is_standard = string.find(mark, "[-%d]")
  local is_extension = mark == "+" or string.find(beginning, "^%-?inf") or string.find(beginning, "^%-?nan")
    or string.find(beginning, "^%-?0[x%d]")
  if not is_standard and not (is_extension and settings.decode_invalid) then
    return "invalid token", nil, start
  end
  local number, length = read_number(text, start)
  if not number or is_extension and not settings.decode_invalid then
    return "invalid number", nil, start
  end
  return "T_NUMBER", number, start, start + length
end

local function decode(text, settings)
  if #text > 1 and string.find(string.sub(text, 1, 2), "\0", 1, true) then
    raise("JSON parser does not support UTF-16 or UTF-32")
  end
  text = common.c_string(text)
  local kind, value, start, after = read_token(text, 1, settings)
  local function advance()
    local previous = value
    kind, value, start, after = read_token(text, after, settings)
    return previous
  end
  local function expect(condition, what)
    if not condition then
      raise("Expected " .. what .. " but found " .. kind .. " at character " .. start)
    end
    return advance()
  end
  local function read_value(depth)
    if kind ~= "T_OBJ_BEGIN" and kind ~= "T_ARR_BEGIN" then
      return expect(value ~= nil, "value")
    elseif depth > settings.decode_depth then
      raise("Found too many nested data structures (" .. depth .. ") at character " .. start)
    end
    local is_object, container, count = kind == "T_OBJ_BEGIN", {}, 0
    local closer = is_object and "T_OBJ_END" or "T_ARR_END"
    advance()
    while kind ~= closer do
      count = count + 1
      if count > 1 then
        expect(kind == "T_COMMA", is_object and "comma or object end" or "comma or array end")
      end
      local key = count
      if is_object then
        key = expect(kind == "T_STRING", "object key string")
        expect(kind == "T_COLON", "colon")
      end
      container[key] = read_value(depth + 1)
    end
    advance()
    return container
  end
  local result = read_value(1)
  expect(kind == "T_END", "the end")
  return result
end

local function check_setting(position, name, setting, ...)
  local value = select(position, ...)
  if type(DEFAULTS[setting]) == "number" then
    local lowest, highest = string.find(setting, "^sparse") and 0 or 1, setting == "precision" and 14 or 2147483647
    value = core.check_integer(position, name, ...)
    if setting == "precision" and (value == 15 or value == 16) then
      common.report("cjson.encode_number_precision above 14, which only OpenResty's lua-cjson allows")
    end
    if value < lowest or value > highest then
      core.bad_argument(1, name, "expected integer between " .. lowest .. " and " .. highest)
    end
  elseif type(value) ~= "boolean" and not (setting == "encode_invalid" and value == "null") then
    value = SWITCHES[common.option(position, name, nil, { on = true, off = true }, ...)]
  end
  return value
end

local function new_setter(name, settings)
  return function(...)
    if select("#", ...) > #SETTERS[name] then
      core.bad_argument(#SETTERS[name] + 1, name, "found too many arguments")
    end
    local values = {}
    for position, setting in ipairs(SETTERS[name]) do
      if select(position, ...) ~= nil then
        settings[setting] = check_setting(position, name, setting, ...)
      end
      values[position] = settings[setting]
    end
    return (table.unpack or unpack)(values)
  end
end

-- Returns a module with its own settings. A safe module returns nil and a message instead of raising an error.
local function new_module(is_safe)
  local module, settings = { null = null, _NAME = "cjson", _VERSION = "2.1.0" }, {}
  for setting, value in next, DEFAULTS do
    settings[setting] = value
  end
  for name in next, SETTERS do
    module[name] = new_setter(name, settings)
  end
  for name, convert in pairs({ encode = encode, decode = decode }) do
    module[name] = function(...)
      local value = ...
      if select("#", ...) ~= 1 then
        core.bad_argument(1, name, "expected 1 argument")
      elseif name == "decode" and is_safe and type(value) ~= "string" and type(value) ~= "number" then
        return nil, "bad argument #1 to '?' (string expected, got " .. type(value) .. ")"
      end
      local ok, result = pcall(convert, name == "decode" and core.check_string(1, name, ...) or value, settings, 1)
      if ok then
        return result
      end
      return nil, is_safe and result or core.fail(result)
    end
  end
  function module.new()
    return new_module(is_safe)
  end
  return common.report_missing_fields(module, "cjson", OPENRESTY_FIELDS)
end

local util = {}
common.add_unsupported(util, "cjson.util", "compare_values file_load file_save run_script run_test "
  .. "run_test_group run_test_summary serialise_value")

return { cjson = new_module(false), ["cjson.safe"] = new_module(true), ["cjson.util"] = util }
