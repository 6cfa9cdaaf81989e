-- A built-in replacement for lua-cjson 2.1 with its default settings. Returns a table of modules by name.
local core = ...

local MAX_DEPTH = 1000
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
local function list_length(value)
  local highest, count = 0, 0
  for key in next, value do
    if type(key) ~= "number" or key < 1 or key % 1 ~= 0 then
      return 0
    end
    highest, count = math.max(highest, key), count + 1
  end
  if highest > 10 and highest > 2 * count then
    raise("Cannot serialise table: excessively sparse array")
  end
  return highest
end

local function encode(value, depth)
  local kind = type(value)
  if value == nil or rawequal(value, null) then
    return "null"
  elseif kind == "string" then
    return quote(value)
  elseif kind == "boolean" then
    return tostring(value)
  elseif kind == "number" and value - value == 0 then
    return string.format("%.14g", value)
  elseif kind ~= "table" then
    local reason = kind == "number" and "must not be NaN or Inf" or "type not supported"
    raise("Cannot serialise " .. kind .. ": " .. reason)
  elseif depth > MAX_DEPTH then
    raise("Cannot serialise, excessive nesting (" .. depth .. ")")
  end
  local items, length = {}, list_length(value)
  for index = 1, length do
    items[index] = encode(rawget(value, index), depth + 1)
  end
  if length > 0 then
    return "[" .. table.concat(items, ",") .. "]"
  end
  for key, item in next, value do
    if type(key) ~= "string" and type(key) ~= "number" then
      raise("Cannot serialise " .. type(key) .. ": table key must be a number or string")
    end
    items[#items + 1] = quote(type(key) == "number" and encode(key) or key) .. ":" .. encode(item, depth + 1)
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

-- Reads the next token. Returns its kind, its value, its position and the position after it.
local function read_token(text, position)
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
  local numeral = string.match(text, "^[-+]?%d+%.?%d*[eE][-+]?%d+", start)
    or string.match(text, "^[-+]?%d+%.?%d*", start)
  if numeral then
    return "T_NUMBER", tonumber(numeral) + 0.0, start, start + #numeral
  end
  return mark == "-" and "invalid number" or "invalid token", nil, start
end

local function decode(text)
  local kind, value, start, after = read_token(text, 1)
  local function advance()
    local previous = value
    kind, value, start, after = read_token(text, after)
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
    elseif depth > MAX_DEPTH then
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

local cjson = { null = null, _NAME = "cjson", _VERSION = "2.1.0" }
local safe = { null = null, _NAME = "cjson", _VERSION = "2.1.0" }

for name, convert in pairs({ encode = encode, decode = decode }) do
  safe[name] = function(...)
    if select("#", ...) ~= 1 then
      core.bad_argument(1, name, "expected 1 argument")
    end
    local ok, result = pcall(convert, name == "decode" and core.check_string(1, name, ...) or (...), 1)
    if ok then
      return result
    end
    return nil, result
  end
  local safe_convert = safe[name]
  cjson[name] = function(...)
    local result, message = safe_convert(...)
    if message then
      core.fail(message)
    end
    return result
  end
end

for _, module in ipairs({ cjson, safe }) do
  function module.new()
    return module
  end
end

return { cjson = cjson, ["cjson.safe"] = safe }
