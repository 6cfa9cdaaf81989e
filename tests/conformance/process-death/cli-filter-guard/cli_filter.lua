function slurm_cli_setup_defaults() return slurm.SUCCESS end
function slurm_cli_pre_submit() return slurm.SUCCESS end
setmetatable(_G, {__index = function(_, name) error("undeclared " .. name) end})
