function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
setmetatable(_G, {__index = function(_, name) error("undeclared " .. name) end})
