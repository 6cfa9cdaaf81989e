-- Detects that a script has changed a table or a variable that outlives its calls. It copies everything that
-- the script can reach, and compares the copies later. Nothing here runs one of the script's metamethods.
local core = ...
local stack, tracked = core.import("prelude/stack"), core.import("prelude/tracked_tables")
local standard = core.import("prelude/globals").standard
local next, type, rawequal, getupvalue = next, type, rawequal, debug.getupvalue
local kept_values = {}

local names = {} -- The name by which each table and function was first reached.
local tables, variables = {}, {}
local ignored_variables, copy_of_globals, watches_all_globals

local function differs(old, new)
    return not rawequal(old, new) and (old == old or new == new) -- NaN is not equal to itself.
end

local function copy_table(entries)
    local copy, size = {}, 0
    for key, item in next, entries do
        copy[key], size = item, size + 1
    end
    return { entries = copy, size = size }
end

local function has_changed(entries, copy)
    local old_entries, size = copy.entries, 0
    for key, item in next, entries do
        if differs(old_entries[key], item) then
            return true
        end
        size = size + 1
    end
    return size ~= copy.size
end

local function entry_name(owner, key)
    if type(key) == "string" and string.find(key, "^[%a_][%w_]*$") and #owner < 60 then
        return owner == "_G" and key or owner .. "." .. key
    end
    return owner
end

local function is_new(value)
    return (type(value) == "table" or type(value) == "function") and not names[value]
end

-- Copies the values of a table that have not been seen yet, and everything that they lead to.
local function watch_values(roots, owner)
    local queue = {}
    local function add(value, name)
        if is_new(value) then
            names[value], queue[#queue + 1] = name, value
        end
    end
    local function add_entries(entries, name)
        local new_keys = {}
        for key, item in next, entries do
            if type(key) ~= "string" then
                add(key, name)
                add(item, name)
            elseif is_new(item) then
                new_keys[#new_keys + 1] = key
            end
        end
        table.sort(new_keys) -- A value that has several names then gets the same one in every run.
        for _, key in ipairs(new_keys) do
            add(rawget(entries, key), entry_name(name, key))
        end
    end
    add_entries(roots, owner)
    for _, value in ipairs(queue) do
        if type(value) == "function" then
            for index = 1, stack.is_script_function(value) and stack.upvalue_count(value) or 0 do
                local name, item = getupvalue(value, index)
                if not ignored_variables[name] then
                    variables[#variables + 1] = { owner = value, index = index, name = name, value = item }
                end
                add(item, name)
            end
        elseif tracked.is_tracked(value) then -- The workbench fills these tables when they are read.
            add_entries(debug.getmetatable(value).__index, names[value])
        elseif not tracked.proxies[value] then
            tables[#tables + 1] = { value = value, copy = copy_table(value) }
            add_entries(value, names[value])
            add(debug.getmetatable(value), names[value])
        end
    end
end

-- A hook may load a library or a module, which is not a change. They are watched from then on.
local function watch_libraries()
    if standard.require or standard.package then
        local package = core.import("stdlib/package").package
        names[package], names[package.loaded] = "package", "package.loaded"
        watch_values(package.loaded, "_G")
    end
    watch_values(standard, "_G")
end

-- globals.lua reports the read of a global that an earlier call has set, so most assignments can be ignored here.
-- It cannot report that for nil, for a function, or if the script has given _G a metatable.
local function find_changed_global()
    local globals = tracked.contents(core.globals, true)
    for name, old in next, copy_of_globals.entries do
        local new = rawget(globals, name)
        if new == nil or type(new) == "function" and differs(old, new) then
            return entry_name("_G", name)
        end
    end
    if watches_all_globals or not tracked.is_tracked(core.globals) then
        for name, new in next, globals do
            if differs(copy_of_globals.entries[name], new) and differs(standard[name], new) then
                return entry_name("_G", name)
            end
        end
    end
    return nil
end

-- Starts watching. With `all_globals`, any assignment to a global is a change. The other arguments name local
-- variables that the script always sets before it reads them.
function kept_values.start(all_globals, ...)
    ignored_variables, names[core.globals] = {}, "_G"
    for _, name in ipairs({ ... }) do
        ignored_variables[name] = true
    end
    local globals = tracked.contents(core.globals, true)
    copy_of_globals, watches_all_globals = copy_table(globals), all_globals
    watch_libraries()
    watch_values(globals, "_G")
end

-- Returns the name of a variable or table that has changed since it was first seen, or nil.
function kept_values.find_change()
    for _, variable in ipairs(variables) do
        local _, value = getupvalue(variable.owner, variable.index)
        if differs(variable.value, value) then
            return variable.name
        end
    end
    for _, watched in ipairs(tables) do
        if has_changed(watched.value, watched.copy) then
            return names[watched.value]
        end
    end
    watch_libraries()
    return find_changed_global()
end

return kept_values
