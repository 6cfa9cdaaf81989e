-- Checks solver seats out for each run of a job, under a lease that is named after the run.
local site = dofile("/etc/slurm/site.lua")

local function closed_marker(job) return "/var/spool/slurmctld/closed-" .. job.sluid end

function hres_controller_job_prerun(ctx, job, prep) return slurm.SUCCESS, "lease-" .. job.sluid end

function hres_controller_job_async_prerun(ctx, job, prep)
    local code = site.run("checkout %s %d", prep.payload, prep.layers[1].count)
    -- A cancel does not stop this hook, and the epilog may already have run.
    if os.remove(closed_marker(job)) then site.run("checkin %s", prep.payload) end
    return code
end

function hres_node_job_prolog(prep, job) return site.run("trust %s", prep.payload) end

function hres_controller_job_epilog(ctx, job, prep)
    if prep.async_running then assert(io.open(closed_marker(job), "w")):close() end
    return site.run("checkin %s", prep.payload)
end

hres_controller_job_revoke = hres_controller_job_epilog

hres_create_context, hres_destroy_context, hres_maintenance = site.succeed, site.succeed, site.succeed
hres_node_task_prolog, hres_node_user_task_prolog = site.succeed, site.succeed
hres_node_task_epilog, hres_node_job_epilog = site.succeed, site.succeed
