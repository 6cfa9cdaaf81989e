-- Checks out solver seats from a license server, through the vendor's `seatctl` command.
-- It loads, and every job completes. It also has nine bugs: see README.md.

local function seatctl(arguments)
    local pipe = io.popen("seatctl " .. arguments)
    local answer = pipe:read("*l") or ""
    return pipe:close() and answer or nil
end

function hres_create_context(ctx, layers)
    server = ctx.config.server
    slurm.log_info("%s: seats come from %s", ctx.name, server)
    return slurm.SUCCESS
end

function hres_destroy_context(ctx)
    return slurm.SUCCESS
end

function hres_maintenance(ctx, layers)
    if seatctl("ping " .. ctx.config.server) ~= "up" then
        slurm.log_error("the license server is closing: no new jobs")
        return slurm.ESLURM_HRES_MAINTENANCE_DISABLE
    end
    return slurm.SUCCESS
end

function hres_validate_args(ctx, args)
    if not args.project then
        return false, "name a project, as in solver:1[project=wing]"
    end
    return slurm.SUCCESS
end

function hres_controller_job_prerun(ctx, job, prep)
    slurm.log_info("job %d of %s wants a seat", job.job_id, job.username or "nobody")
    return slurm.SUCCESS
end

function hres_controller_job_async_prerun(ctx, job, prep)
    local project = prep.plugin_args.project or "none"
    local from = server or "localhost"
    local seat = seatctl("checkout --server " .. from .. " --tag " .. job.sluid .. " --project " .. project)
    if not seat then
        return slurm.ERROR
    end
    slurm.log_info("checked out %s from %s", job.sluid, from)
    return slurm.SUCCESS, { seat = seat, server = from }
end

local function check_in(ctx, job, prep)
    seatctl("checkin --wait --server " .. ctx.config.server .. " --tag " .. job.sluid)
    slurm.log_info("checked in %s", job.sluid)
    return slurm.SUCCESS
end

hres_controller_job_revoke = check_in
hres_controller_job_epilog = check_in

function hres_node_job_prolog(prep, job)
    slurm.log_info("job %d has seat %s", job.job_id, prep.payload or "(none)")
    return slurm.SUCCESS
end

function hres_node_job_epilog(prep, job)
    return slurm.SUCCESS
end

function hres_node_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_user_task_prolog(prep, job, node_tid, global_tid, env)
    env.SOLVER_LICENSE_SERVER = prep.config.server
    return slurm.SUCCESS
end

function hres_node_task_epilog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end
