-- Shared by the three scripts.
local site = {}

-- Runs the site's tool, and gives a code for Slurm. os.execute gives 0 on Lua 5.1, and true later.
function site.run(format, ...)
    local result = os.execute("sitectl " .. format:format(...))
    return (result == true or result == 0) and slurm.SUCCESS or slurm.ERROR
end

-- For the required functions that a script has no use for.
function site.succeed() return slurm.SUCCESS end

return site
