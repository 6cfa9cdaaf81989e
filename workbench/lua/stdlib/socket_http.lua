-- The HTTP client of socket.http and ssl.https. No connection is ever opened: the scenario's command stubs
-- answer each request.
local core = ...
local common = core.import("stdlib/common")
local http_client = {}

local REDIRECTS = { [301] = true, [302] = true, [303] = true, [307] = true }
local MAX_REDIRECTS = 5
local CHUNK_BYTES = 2048
local REQUEST_TIMEOUT = 408
local OPTION_TYPES = {
  { "url", "string" }, { "method", "string" }, { "headers", "table" }, { "source", "function" },
  { "sink", "function" }, { "redirect", "boolean" }, { "maxredirects", "number" },
}
local IGNORED_OPTIONS = "create fragment host params path port proxy query scheme step uri"

local function reject(what)
  common.unsupported("an HTTP request with " .. what)()
end

local function is_text(value)
  return type(value) == "string" or type(value) == "number"
end

-- Returns whether a URL lacks the `http://` and therefore has no host, as in "example.org/quota".
local function has_no_host(url)
  return string.find(url, "^[^:/]+$") or string.find(url, "^[^:/]*/[^/]")
end

-- LuaSocket does not check its arguments, so a malformed one fails somewhere inside it, or reaches the server.
local function check_options(options)
  for _, option in ipairs(OPTION_TYPES) do
    local name, value = option[1], options[option[1]]
    if type(value) ~= option[2] and (value ~= nil or name == "url") then
      reject("a " .. type(value) .. " value as its " .. name)
    end
  end
  if not (has_no_host(options.url) or string.find(options.url, "^https?://[^/:][^%s%c]*$")) then
    reject("a URL that has white space or is not of the form http://HOST/PATH")
  elseif not string.find(options.method or "GET", "^%u+$") then
    reject("a method that is not a word in capital letters")
  end
  for name, value in next, options.headers or {} do
    if not (is_text(name) and is_text(value)) then
      reject("a header whose name or value is not a string")
    end
  end
  for name in string.gmatch(IGNORED_OPTIONS, "%S+") do
    if options[name] ~= nil then
      common.report("the option " .. name .. " of an HTTP request")
    end
  end
end

-- Returns the body, code, headers and status line of a stub's output, which is like that of `curl -i`.
local function parse_response(text)
  local head, body = string.match(text .. "\n\n", "^(HTTP/[%d.]+ %d%d%d.-)\r?\n\r?\n(.*)$")
  if not head then
    return text, 200, {}, "HTTP/1.1 200 OK"
  end
  local code, headers = tonumber(string.match(head, " (%d+)")), {}
  if code == REQUEST_TIMEOUT then
    return "", code -- LuaSocket reads nothing after this status line.
  elseif code < 200 then
    common.report("an HTTP response with a status below 200")
  end
  for name, value in string.gmatch(head, "\n([^:\r\n]+):[ \t]*([^\r\n]*)") do
    name = string.lower(name)
    headers[name] = headers[name] and headers[name] .. ", " .. value or value
  end
  return string.sub(body, 1, -3), code, headers, string.match(head, "^[^\r\n]*")
end

local function send(timeout, method, url, body, redirects_left)
  local response, reason = core.python("io.http_request", method, url, body, timeout)
  if not response then
    return nil, reason
  end
  local text, code, headers, status = parse_response(response)
  local location = REDIRECTS[code] and redirects_left > 0 and (method == "GET" or method == "HEAD")
    and headers.location
  -- From an https URL, LuaSocket follows a redirect only to another complete https URL.
  if location and (string.find(url, "^http:") or string.find(location, "^https:")) then
    local server = string.find(location .. " ", "^/[^/]") and string.match(url, "^.-//[^/]*")
    if not server and not string.find(location, "^https?://") then
      common.unsupported("an HTTP redirect to a relative path or another protocol")()
    end
    -- LuaSocket follows a redirect with GET, even after HEAD.
    text, code, headers, status = send(timeout, "GET", (server or "") .. location, body, redirects_left - 1)
    if headers then
      headers.location = headers.location or location
    end
    return text, code, headers, status
  end
  return (method == "HEAD" or code == 204 or code == 304) and "" or text, code, headers, status
end

-- Returns all that a source gives, or nil and its error.
local function read_source(source)
  local chunks = {}
  while source do
    local chunk, message = source()
    if not chunk and message then
      return nil, message
    elseif chunk and not is_text(chunk) then
      reject("a source that gives a " .. type(chunk) .. " value")
    end
    chunks[#chunks + 1], source = chunk or nil, chunk and source
  end
  return table.concat(chunks)
end

-- Passes a text to a sink in chunks, and then nil. Returns the error of a sink that refuses one of them.
local function write_sink(sink, text)
  for position = 1, #text + CHUNK_BYTES, CHUNK_BYTES do
    local chunk = string.sub(text, position, position + CHUNK_BYTES - 1)
    local is_accepted, message = sink(chunk ~= "" and chunk or nil)
    if not is_accepted or chunk == "" then
      return message
    end
  end
end

local function request_with_options(timeout, options)
  local body, message = read_source(options.source)
  if not body then
    return nil, message
  end
  local redirects = (options.redirect == false or options.source) and 0 or options.maxredirects or MAX_REDIRECTS
  local text, code, headers, status = send(timeout, options.method or "GET", options.url, body, redirects)
  if not text then
    return nil, code
  elseif not headers then
    return 1, code
  end
  local has_body = options.method ~= "HEAD" and code ~= 204 and code ~= 304
  message = options.sink and (has_body or text ~= "") and write_sink(options.sink, text)
  if message then
    return nil, message
  end
  return 1, code, headers, status
end

-- Returns a module with its own `request` and `TIMEOUT`. `is_luasec` selects ssl.https instead of socket.http.
function http_client.new(is_luasec)
  local client = { TIMEOUT = 60 }
  function client.request(target, body)
    local timeout = tonumber(client.TIMEOUT) or -1
    local options = type(target) == "table" and target or { url = target }
    check_options(options)
    if client.PROXY then
      common.report("an HTTP proxy")
    elseif is_luasec and options.redirect then
      return nil, "redirect not supported"
    elseif is_luasec and not string.find(options.url, "^https:") then
      common.report("ssl.https with a URL that does not start with https")
    end
    if body and not is_text(body) and options ~= target then
      reject("a " .. type(body) .. " value as its body")
    elseif has_no_host(options.url) then
      return nil, "invalid host 'nil'"
    elseif options == target then
      return request_with_options(timeout, options)
    end
    return send(timeout, body and "POST" or "GET", target, (body or "") .. "", MAX_REDIRECTS)
  end
  return client
end

return http_client
