-- require, dofile, loadfile and package, on the simulated host's files. Native code is never loaded.
local core = ...
local python, version = core.python, core.version
local common = core.import("stdlib/common")

local RELEASE = string.format("%d.%d", math.floor(version / 10), version % 10)
local SEARCHERS = version == 51 and "loaders" or "searchers"
local LINE_BREAK = version == 54 and "" or "\n\t" -- Before Lua 5.4, each searcher added its own line break.
local LIBRARIES = { "_G", "string", "table", "math", "coroutine", "debug", "io", "os", "utf8", "bit32" }
-- The file in this folder that replaces each library, by the first part of a module's name.
local BUILT_IN_MODULES = {
  cjson = "cjson", posix = "posix", lfs = "lfs", socket = "socket", ssl = "socket", ltn12 = "socket",
}
local LOADING = {}

local loaded, preload = {}, {}
local config = "/\n;\n?\n!\n-" .. (version > 51 and "\n" or "")
local package = { loaded = loaded, preload = preload, config = config }
local exported = { package = package }

-- Returns a search path: Debian's default, combined with the environment variable if that is set.
local function default_path(variable, installed, current_folder)
  local path = version == 51 and current_folder .. ";" .. installed or installed .. ";" .. current_folder
  path = string.gsub(path, "V", RELEASE)
  local override = version > 51 and python("os.getenv", variable .. "_" .. string.gsub(RELEASE, "%.", "_"))
  override = override or python("os.getenv", variable)
  return override and (string.gsub(override, ";;", ";" .. path .. ";")) or path
end

package.path = default_path(
  "LUA_PATH",
  "/usr/local/share/lua/V/?.lua;/usr/local/share/lua/V/?/init.lua;/usr/local/lib/lua/V/?.lua;"
    .. "/usr/local/lib/lua/V/?/init.lua;/usr/share/lua/V/?.lua;/usr/share/lua/V/?/init.lua",
  version == 51 and "./?.lua" or "./?.lua;./?/init.lua"
)
package.cpath = default_path(
  "LUA_CPATH",
  "/usr/local/lib/lua/V/?.so;/usr/lib/x86_64-linux-gnu/lua/V/?.so;/usr/lib/lua/V/?.so;"
    .. "/usr/local/lib/lua/V/loadall.so",
  "./?.so"
)

loaded.package = package
for _, name in ipairs(LIBRARIES) do
  loaded[name] = core.library(name)
end

local function load_file(path, mode, ...)
  if not path then
    return core.compile("", "=stdin", mode, ...)
  end
  local source, detail, errno = python("package.source", path)
  if source then
    return core.compile(source, "@" .. detail, mode, ...)
  end
  return nil, (errno == 21 and "cannot read " or "cannot open ") .. path .. ": " .. detail
end

local function replace(text, old, new)
  return (string.gsub(text, string.gsub(old, "%p", "%%%0"), (string.gsub(new, "%%", "%%%%"))))
end

local function search_path(name, path, separator, replacement)
  local tried = {}
  name = separator == "" and name or replace(name, separator, replacement)
  for template in string.gmatch(path, "[^;]+") do
    local file = replace(template, "?", name)
    if python("package.is_readable", file) then
      return file
    end
    tried[#tried + 1] = "no file '" .. file .. "'"
  end
  return nil, LINE_BREAK .. table.concat(tried, "\n\t")
end

local function search_field(name, field)
  if type(package[field]) ~= "string" then
    core.fail("'package." .. field .. "' must be a string")
  end
  return search_path(name, package[field], ".", "/")
end

local function file_loader(name, file)
  local chunk, message = load_file(file)
  if not chunk then
    error("error loading module '" .. name .. "' from file '" .. file .. "':\n\t" .. message, 0)
  end
  return chunk, file
end

local function search_preload(name)
  if preload[name] == nil then
    return LINE_BREAK .. "no field package.preload['" .. name .. "']"
  end
  return preload[name], version == 54 and ":preload:" or nil
end

-- Finds a module of the project that the script requires through a folder which exists only at its site.
local function search_site_folders(name)
  for template in string.gmatch(package.path, "[^;]+") do
    local folder, rest = string.match(template, "^(/[^?]*)/([^/]*%?.*)$")
    if folder and not string.find(folder, "^/usr/.*/lua/5%.%d$") then
      local file = python("package.find_in_project", folder, replace(rest, "?", replace(name, ".", "/")))
      if file then
        return file
      end
    end
  end
end

local function search_lua(name)
  local file, tried = search_field(name, "path")
  file = file or search_site_folders(name)
  if not file then
    return tried
  end
  return file_loader(name, file)
end

-- Where Lua would load a native library, this returns the workbench's built-in replacement if there is one.
local function search_native(name)
  local root = string.match(name, "^[^.]*")
  local module = BUILT_IN_MODULES[root] and core.import("stdlib/" .. BUILT_IN_MODULES[root])[name]
  if type(module) == "function" then -- This module has a loader, because requiring it has other effects.
    return module
  elseif module then
    return function()
      return module
    end
  end
  local file, tried = search_field(name, "cpath")
  return tried or LINE_BREAK .. "no stand-in for '" .. file .. "'"
end

local function search_native_root(name)
  local root = string.match(name, "^(.-)%.")
  return root and (select(2, search_field(root, "cpath")))
end

package[SEARCHERS] = { search_preload, search_lua, search_native, search_native_root }

local function find_loader(name)
  local stub = python("package.stub", name)
  if stub then
    return file_loader(name, stub)
  elseif type(package[SEARCHERS]) ~= "table" then
    core.fail("'package." .. SEARCHERS .. "' must be a table")
  end
  local tried = ""
  for _, searcher in ipairs(package[SEARCHERS]) do
    local loader, extra = searcher(name)
    if type(loader) == "function" then
      return loader, extra
    elseif type(loader) == "string" then
      tried = tried .. (version == 54 and "\n\t" or "") .. loader
    end
  end
  python("package.report_missing", name)
  core.fail("module '" .. name .. "' not found:" .. tried)
end

function exported.require(...)
  local name = core.check_string(1, "require", ...)
  if loaded[name] == LOADING then
    core.fail("loop or previous error loading module '" .. name .. "'")
  elseif loaded[name] then
    return loaded[name]
  end
  local loader, extra = find_loader(name)
  local module
  if version == 51 then
    loaded[name] = LOADING
    module = loader(name)
  else
    module = loader(name, extra)
  end
  if module ~= nil then
    loaded[name] = module
  elseif loaded[name] == nil or loaded[name] == LOADING then
    loaded[name] = true
  end
  if version == 54 then
    return loaded[name], extra
  end
  return loaded[name]
end

function exported.loadfile(...)
  local path = common.optional_string(1, "loadfile", nil, ...)
  if version == 51 then
    return load_file(path)
  end
  return load_file(path, common.optional_string(2, "loadfile", nil, ...), (({ ... })[3]))
end

function exported.dofile(...)
  local chunk, message = load_file(common.optional_string(1, "dofile", nil, ...))
  if not chunk then
    error(message, 0)
  end
  return chunk()
end

function package.loadlib(...)
  local path = core.check_string(1, "package.loadlib", ...)
  python("package.report_native", path)
  return nil, path .. ": cannot open shared object file: No such file or directory", "open"
end

if version > 51 then
  function package.searchpath(...)
    local name = "package.searchpath"
    local module, path = core.check_string(1, name, ...), core.check_string(2, name, ...)
    local separator = common.optional_string(3, name, ".", ...)
    return search_path(module, path, separator, common.optional_string(4, name, "/", ...))
  end
  return exported
end

function package.seeall(module)
  setmetatable(module, getmetatable(module) or {})
  getmetatable(module).__index = core.globals
end

function exported.module(...)
  local name = core.check_string(1, "module", ...)
  local module = loaded[name]
  if type(module) ~= "table" or module == LOADING then
    module = core.globals
    for part in string.gmatch(name, "[^.]+") do
      if rawget(module, part) == nil then
        module[part] = {}
      end
      module = module[part]
      if type(module) ~= "table" then
        core.fail("name conflict for module '" .. name .. "'")
      end
    end
    loaded[name] = module
  end
  if module._NAME == nil then
    module._M, module._NAME, module._PACKAGE = module, name, string.match(name, "^(.*%.)") or ""
  end
  local caller = debug.getinfo(2, "fl")
  if not caller or caller.currentline <= 0 then
    core.fail("'module' not called from a Lua function")
  end
  setfenv(caller.func, module)
  for index = 2, select("#", ...) do
    select(index, ...)(module)
  end
end

return exported
