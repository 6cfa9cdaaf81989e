-- Built-in replacements for LuaSocket's clock, its HTTP client and the basic parts of ltn12. Returns a table
-- of modules, or of their loaders, by name.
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
  if text and type(text) ~= "string" and type(text) ~= "number" then
    common.unsupported("ltn12.source.string with a " .. type(text) .. " value")()
  end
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

local http_client = core.import("stdlib/socket_http")
local http, https = http_client.new(false), http_client.new(true)
http.USERAGENT = socket._VERSION
socket.dns, ltn12.filter = {}, {}

function socket.dns.gethostname()
  return python("posix.identity").host
end

common.add_unsupported(socket, "socket", "__unload bind choose connect connect4 connect6 newtry protect select "
  .. "sink skip source tcp tcp4 tcp6 try udp udp4 udp6")
common.add_unsupported(socket.dns, "socket.dns", "getaddrinfo getnameinfo tohostname toip")
common.add_unsupported(http, "socket.http", "genericform open")
common.add_unsupported(https, "ssl.https", "tcp")
common.add_unsupported(ltn12.source, "ltn12.source", "cat chain error file rewind simplify table")
common.add_unsupported(ltn12.sink, "ltn12.sink", "chain error file simplify")
common.add_unsupported(ltn12.filter, "ltn12.filter", "chain cycle")
common.add_unsupported(ltn12.pump, "ltn12.pump", "all step")
common.report_missing_fields(socket, "socket", "BLOCKSIZE _DATAGRAMSIZE _SETSIZE _SOCKETINVALID sinkt sourcet url")
common.report_missing_fields(http, "socket.http", "schemes")
common.report_missing_fields(https, "ssl.https", "PORT _COPYRIGHT _VERSION")
common.report_missing_fields(ltn12, "ltn12", "_VERSION")

local function load_ltn12()
  if core.version == 51 then
    core.globals.ltn12 = ltn12 -- The real library also sets this global variable.
  end
  return ltn12
end

-- `socket` has the field `http` only after that module has been loaded, which `ssl.https` also does.
local function load_http()
  load_ltn12()
  socket.http = http
  return http
end

local function load_https()
  load_http()
  return https
end

return { socket = socket, ["socket.http"] = load_http, ["ssl.https"] = load_https, ltn12 = load_ltn12 }
