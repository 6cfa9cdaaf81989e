-- Shared by the three scripts.
local site = {}

-- Runs the site's tool and returns a Slurm code. On success os.execute returns 0 in Lua 5.1, and true later.
function site.run(format, ...)
    local result = os.execute("sitectl " .. format:format(...))
    return (result == true or result == 0) and slurm.SUCCESS or slurm.ERROR
end

-- Use this for a required hook that has nothing to do.
function site.succeed() return slurm.SUCCESS end

return site
