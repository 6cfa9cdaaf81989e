-- The script's math library. Random numbers come from the run's seed. It includes the deprecated functions
-- that Linux distributions still build in.
local core = ...
local library = {}
for name, value in next, math do
    library[name] = value
end

local MODULUS = 2147483647
local state = (core.seed * 7919 + core.state_id * 104729) % (MODULUS - 1) + 1

local function next_random()
    state = state * 48271 % MODULUS
    return (state - 1) / (MODULUS - 1)
end
next_random()

if core.version == 54 then
    -- Lua 5.4 has its own generator in each state, so a script that sets a seed gets the same numbers as in
    -- Slurm.
    math.randomseed(state)
    function library.randomseed(...)
        if select("#", ...) == 0 then
            next_random()
            return math.randomseed(state, core.state_id)
        end
        return core.rethrow("math.randomseed", pcall(math.randomseed, ...))
    end
else
    function library.random(...)
        core.rethrow("math.random", pcall(math.random, ...)) -- This only validates the arguments.
        if select("#", ...) == 0 then
            return next_random()
        end
        local low, high = 1, core.check_integer(1, "math.random", ...)
        if select("#", ...) == 2 then
            low, high = high, core.check_integer(2, "math.random", ...)
        end
        return low + math.floor(next_random() * (high - low + 1.0))
    end
    function library.randomseed(...)
        local seed = core.check_number(1, "math.randomseed", ...) % (MODULUS - 1)
        state = (seed == seed and math.floor(seed) or 0) + 1
        next_random()
        next_random()
    end
end

if core.version > 51 then
    local function float(position, name, ...)
        return core.check_number(position, "math." .. name, ...) + 0.0
    end
    library.atan2 = math.atan
    function library.pow(...)
        return float(1, "pow", ...) ^ float(2, "pow", ...)
    end
    function library.log10(...)
        return math.log(float(1, "log10", ...), 10)
    end
    for _, name in ipairs({ "cosh", "sinh", "tanh", "frexp" }) do
        library[name] = function(...)
            return core.python("math", name, float(1, name, ...))
        end
    end
    function library.ldexp(...)
        return core.python("math", "ldexp", float(1, "ldexp", ...), core.check_integer(2, "math.ldexp", ...))
    end
end

return library
