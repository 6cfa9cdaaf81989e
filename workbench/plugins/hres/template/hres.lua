-- An hres/lua script. Slurm calls these functions for each job that asks for the resource.
-- A hook succeeds with slurm.SUCCESS and fails with any other number; `false` and nil succeed too.
-- Hooks run in separate Lua states and share no variables: pass data on in the payload.

-- On the controller ---------------------------------------------------------------------------

-- When slurmctld starts or is reconfigured. ctx.config holds the `config` of resources.yaml.
function hres_create_context(ctx, layers)
    slurm.log_info("%s has %d layer(s)", ctx.name, #layers)
    return slurm.SUCCESS
end

function hres_destroy_context(ctx)
    return slurm.SUCCESS
end

-- Every `maintenance_cycle` seconds. Set layers[i].disable_layer to keep new jobs off a layer.
function hres_maintenance(ctx, layers)
    return slurm.SUCCESS
end

-- Optional. Checks the arguments of a request such as device:1[mode=fast].
function hres_validate_args(ctx, args)
    if args.mode and args.mode ~= "fast" and args.mode ~= "exact" then
        return slurm.ESLURM_INVALID_LICENSES
    end
    return slurm.SUCCESS
end

-- As the job starts. The controller is locked meanwhile, so be quick. A failure holds the job.
function hres_controller_job_prerun(ctx, job, prep)
    return slurm.SUCCESS
end

-- Optional. Slow work goes here, in a thread of its own. The second result is the payload.
function hres_controller_job_async_prerun(ctx, job, prep)
    os.execute("sleep 2")
    return slurm.SUCCESS, string.format("ticket-%d", job.job_id)
end

-- The prerun succeeded, but the job did not start after all.
function hres_controller_job_revoke(ctx, job, prep)
    return slurm.SUCCESS
end

-- The job has ended. If prep.async_running is true, its async prerun has not.
function hres_controller_job_epilog(ctx, job, prep)
    slurm.log_info("job %d gives back %s", job.job_id, prep.payload or "nothing")
    return slurm.SUCCESS
end

-- On the nodes --------------------------------------------------------------------------------

-- Once on each node, as root. A failure drains the node.
function hres_node_job_prolog(prep, job)
    slurm.log_info("job %d uses %s", job.job_id, prep.payload)
    return slurm.SUCCESS
end

function hres_node_job_epilog(prep, job)
    return slurm.SUCCESS
end

-- For each task: as root, then as the job's user, and as root again after the task.
function hres_node_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_user_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_task_epilog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end
