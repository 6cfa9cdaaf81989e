-- The script's globals: only what is listed here, each part built when it is first used.
local core = ...
local veils = core.import("prelude/veils")
local type, rawget, rawset = type, rawget, rawset

-- Globals that are a whole module, and those that are one of a module's entries.
local MODULES = {
  coroutine = "prelude/coroutine", debug = "prelude/debug", math = "prelude/math", table = "prelude/table",
  slurm = "prelude/slurm", io = "machine/io", os = "machine/os", print = "machine/print",
}
local PARTS = {
  next = "prelude/order", pairs = "prelude/order", tostring = "prelude/addresses",
  getmetatable = "prelude/raw", setmetatable = "prelude/raw", rawget = "prelude/raw", rawset = "prelude/raw",
  collectgarbage = "prelude/collector", load = "prelude/loading",
  package = "machine/package", require = "machine/package", dofile = "machine/package",
  loadfile = "machine/package",
}
if core.version == 51 then
  PARTS.loadstring, PARTS.getfenv, PARTS.setfenv = "prelude/loading", "prelude/debug51", "prelude/debug51"
  PARTS.gcinfo, PARTS.newproxy, PARTS.module = "prelude/collector", "prelude/collector", "machine/package"
else
  PARTS.slurm_backtrace_on_error, PARTS.utf8 = "prelude/raw", "prelude/raw"
end
if core.version == 53 then
  MODULES.bit32 = "prelude/bit32"
elseif core.version == 54 then
  PARTS.warn = "prelude/raw"
end

local standard = {
  _VERSION = _VERSION, assert = assert, error = error, ipairs = ipairs, pcall = pcall, rawequal = rawequal,
  rawlen = rawlen, select = select, tonumber = tonumber, type = type, unpack = unpack, xpcall = xpcall,
  string = core.import("prelude/string"),
}

function core.library(name)
  if standard[name] == nil then
    standard[name] = MODULES[name] and core.import(MODULES[name]) or PARTS[name] and core.import(PARTS[name])[name]
  end
  return standard[name]
end

-- Functions and libraries are read straight from `direct`. Other values are `watched`, so that a read
-- can tell which call set them.
local direct, watched, set_by, assigned = {}, {}, {}, {}

local function missing(_, name)
  local value = watched[name]
  if value ~= nil then
    local call = set_by[name]
    if call and call ~= core.call then
      core.observe("global-read", name, call)
    end
    return value
  end
  if not assigned[name] then
    value = core.library(name)
    if value ~= nil then
      rawset(direct, name, value)
      return value
    end
  end
  if type(name) == "string" then
    core.observe("global-absent", name)
  end
end

local function assign(_, name, value)
  assigned[name] = true
  local call = core.call and value ~= nil and type(name) == "string" and core.call
  if type(value) == "function" then
    watched[name] = nil
    rawset(direct, name, value)
  else
    watched[name] = value
    rawset(direct, name, nil)
  end
  set_by[name] = call
  if call then
    core.observe("global-set", name)
  end
end

local function entries(own_only)
  local all = {}
  if not own_only then
    for _, names in ipairs({ MODULES, PARTS, standard }) do
      for name in next, names do
        all[name] = not assigned[name] and core.library(name) or nil
      end
    end
  end
  for name in next, assigned do
    local value = watched[name]
    if value == nil then
      value = rawget(direct, name)
    end
    all[name] = value
  end
  return all
end

core.globals = veils.new(direct, missing, assign, entries)
standard._G = core.globals

local globals = { standard = standard }

-- As lua_getglobal, but an absent hook is no evidence.
function globals.get(name)
  local value = rawget(direct, name)
  if value ~= nil and veils.is_veiled(core.globals) then
    return value
  end
  local ok, found = core.unseen(function() return core.globals[name] end)
  if ok then
    return found
  end
end

-- Those of the blank-separated names that are not functions.
function globals.lacking(names)
  return (string.gsub(names, "%S+", function(name)
    return type(globals.get(name)) == "function" and ""
  end))
end

-- For a plugin whose `print` logs at info.
function globals.print_to_log()
  function standard.print(...)
    local texts = core.pack(...)
    for index = 1, texts.n do
      texts[index] = core.tostring(texts[index])
    end
    core.python("log", 0, table.concat(texts, "\t"))
  end
end

-- A hook, with the file and line at which it is defined.
function globals.hook(name)
  local value = globals.get(name)
  local info = type(value) == "function" and debug.getinfo(value, "S") or {}
  return value, info.source, info.linedefined
end

function globals.refresh_slurm(name)
  if standard.slurm then
    core.refresh(name)
  end
end

return globals
