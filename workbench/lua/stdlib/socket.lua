-- Built-in replacements for LuaSocket's clock, its HTTP client and the basic parts of ltn12. Returns a table
-- of modules by name. No connection is ever opened: the scenario's command stubs answer each request.
local core = ...
local python = core.python
local common = core.import("stdlib/common")

local socket, ltn12 = { _VERSION = "LuaSocket 3.0.0" }, { BLOCKSIZE = 2048, source = {}, sink = {}, pump = {} }

function socket.gettime()
  local seconds, microseconds = python("posix.now")
  return seconds + microseconds / 1e6
end

function socket.sleep(...)
  python("posix.sleep", core.check_number(1, "sleep", ...))
end

function ltn12.source.string(text)
  local position = 1
  return function()
    local chunk = string.sub(text or "", position, position + ltn12.BLOCKSIZE - 1)
    position = position + #chunk
    return chunk ~= "" and chunk or nil
  end
end

function ltn12.source.empty()
  return ltn12.source.string("")
end

function ltn12.sink.table(chunks)
  chunks = chunks or {}
  return function(chunk)
    chunks[#chunks + 1] = chunk
    return 1
  end, chunks
end

function ltn12.sink.null()
  return function()
    return 1
  end
end

-- Returns the body, code, headers and status line of a stub's output, which is like that of `curl -i`.
local function parse_response(text)
  local head, body = string.match(text .. "\n\n", "^(HTTP/[%d.]+ %d%d%d.-)\r?\n\r?\n(.*)$")
  if not head then
    return text, 200, {}, "HTTP/1.1 200 OK"
  end
  local headers = {}
  for name, value in string.gmatch(head, "\n([^:\r\n]+):%s*([^\r\n]*)") do
    name = string.lower(name)
    headers[name] = headers[name] and headers[name] .. ", " .. value or value
  end
  return string.sub(body, 1, -3), tonumber(string.match(head, " (%d+)")), headers, string.match(head, "^[^\r\n]*")
end

local REDIRECTS = { [301] = true, [302] = true, [303] = true, [307] = true }
local MAX_REDIRECTS = 5

-- `client` is the module that the script called, which has the timeout.
local function send(client, method, url, body, redirects_left)
  if type(url) ~= "string" or not string.find(url, "//[^/]") then
    return nil, "invalid host '" .. (string.find(tostring(url), "//") and "" or "nil") .. "'"
  end
  local response, reason = python("io.http_request", method, url, body or "", tonumber(client.TIMEOUT) or -1)
  if not response then
    return nil, reason
  end
  local text, code, headers, status = parse_response(response)
  local location = headers.location
  if REDIRECTS[code] and location and redirects_left > 0 and (method == "GET" or method == "HEAD") then
    local server = string.match(location, "^/") and string.match(url, "^.-//[^/]*")
    if not server and not string.find(location, "^https?://") then
      common.unsupported("an HTTP redirect to a relative path")()
    end
    -- LuaSocket follows a redirect with GET, even after HEAD.
    text, code, headers, status = send(client, "GET", (server or "") .. location, body, redirects_left - 1)
    if headers then
      headers.location = headers.location or location
    end
    return text, code, headers, status
  end
  return (method == "HEAD" or code == 204 or code == 304) and "" or text, code, headers, status
end

local function request(client, options, body)
  if type(options) ~= "table" then
    return send(client, body and "POST" or "GET", options, body, MAX_REDIRECTS)
  elseif options.host or options.path then
    common.unsupported("an HTTP request that gives `host` or `path` separately from `url`")()
  end
  local chunks = {}
  for chunk in options.source or ltn12.source.empty() do
    chunks[#chunks + 1] = chunk
  end
  local redirects = (options.redirect == false or options.source) and 0 or options.maxredirects or MAX_REDIRECTS
  local method = options.method or "GET"
  local response, code, headers, status = send(client, method, options.url, table.concat(chunks), redirects)
  if not response then
    return nil, code
  end
  local sink = options.sink or ltn12.sink.null()
  if response ~= "" then
    sink(response)
  end
  sink(nil)
  return 1, code, headers, status
end

local function new_client()
  local client = { TIMEOUT = 60, USERAGENT = socket._VERSION }
  function client.request(options, body)
    return request(client, options, body)
  end
  return client
end

socket.http, socket.dns = new_client(), {}

function socket.dns.gethostname()
  return python("posix.identity").host
end

ltn12.filter = {}
common.add_unsupported(socket, "socket", "bind choose connect connect4 connect6 newtry protect select sink skip "
  .. "source tcp tcp4 tcp6 try udp udp4 udp6")
common.add_unsupported(socket.dns, "socket.dns", "getaddrinfo getnameinfo tohostname toip")
common.add_unsupported(socket.http, "socket.http", "genericform open")
common.add_unsupported(ltn12.source, "ltn12.source", "cat chain error file rewind simplify table")
common.add_unsupported(ltn12.sink, "ltn12.sink", "chain error file simplify")
common.add_unsupported(ltn12.filter, "ltn12.filter", "chain cycle")
common.add_unsupported(ltn12.pump, "ltn12.pump", "all step")

return {
  socket = socket,
  ["socket.http"] = socket.http,
  ["ssl.https"] = new_client(),
  ltn12 = ltn12,
}
