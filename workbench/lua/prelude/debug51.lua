-- getfenv and setfenv for Lua 5.1. A script cannot get the real globals or change the prelude's environment.
local core = ...
local stack = core.import("prelude/stack")
local environments = {}

local function is_script_function(object)
    return type(object) == "function" and stack.is_script_function(object)
end

function environments.get(object)
    if is_script_function(object) then
        return getfenv(object)
    end
    local kind = type(object)
    return (kind == "function" or kind == "userdata" or kind == "thread") and core.globals or nil
end

function environments.set(...)
    local environment = core.check_type(2, "setfenv", "table", ...)
    if not is_script_function((...)) then
        core.fail("'setfenv' cannot change environment of given object")
    end
    return (setfenv(..., environment))
end

local function function_at(name, ...)
    if type((...)) == "function" then
        return ...
    end
    local level = ... == nil and name == "getfenv" and 1 or core.check_integer(1, name, ...)
    if level < 0 then
        core.bad_argument(1, name, "level must be non-negative")
    end
    local frame = stack.visible_frames(nil, level + 1)[level + 1]
    if not frame then
        core.bad_argument(1, name, "invalid level")
    elseif frame.what == "tail" then
        core.fail("no function environment for tail call at level " .. level)
    end
    return frame.func
end

function environments.getfenv(...)
    local body = function_at("getfenv", ...)
    return is_script_function(body) and getfenv(body) or core.default_environment or core.globals
end

function environments.setfenv(...)
    local environment = core.check_type(2, "setfenv", "table", ...)
    if ... == 0 then
        core.default_environment = environment
        return
    end
    return (environments.set((function_at("setfenv", ...)), environment))
end

return environments
