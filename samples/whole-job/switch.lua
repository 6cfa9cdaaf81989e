-- Gives a job a network that is named after its run.
local site = dofile("/etc/slurm/site.lua")

function slurm_switch_block_job_complete() return true end

function slurm_switch_job_start(job) return site.run("connect %s", job.sluid), { network = job.sluid } end

function slurm_switch_step_init(step, stepinfo) return slurm.SUCCESS, { JOB_NETWORK = stepinfo.network } end

function slurm_switch_job_complete(job, jobinfo) return site.run("disconnect %s", job.sluid) end
