-- An hres/lua script. Slurm calls these hooks for each job that requests the resource.
-- Return slurm.SUCCESS for success, or any other number for a failure. `false` and nil count as success.
-- Hooks run in several Lua states that do not share variables, so pass data between them in the payload.

-- On the controller ---------------------------------------------------------------------------

-- Called when slurmctld starts or is reconfigured. ctx.config is the `config` in resources.yaml.
function hres_create_context(ctx, layers)
    slurm.log_info("%s has %d layer(s)", ctx.name, #layers)
    return slurm.SUCCESS
end

function hres_destroy_context(ctx)
    return slurm.SUCCESS
end

-- Called every `maintenance_cycle` seconds. Set layers[i].disable_layer to keep new jobs off a layer.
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

-- Called as the job starts. It holds the controller's locks, so keep it fast. A failure holds the job.
function hres_controller_job_prerun(ctx, job, prep)
    return slurm.SUCCESS
end

-- Optional. Do slow work here, because it runs on a separate thread. The second result is the payload.
function hres_controller_job_async_prerun(ctx, job, prep)
    os.execute("sleep 2")
    return slurm.SUCCESS, string.format("ticket-%d", job.job_id)
end

-- Called if the prerun succeeded but the job did not start. Undo the prerun here.
function hres_controller_job_revoke(ctx, job, prep)
    return slurm.SUCCESS
end

-- Called when the job has ended. If prep.async_running is true, its async prerun is still running.
function hres_controller_job_epilog(ctx, job, prep)
    slurm.log_info("job %d gives back %s", job.job_id, prep.payload or "nothing")
    return slurm.SUCCESS
end

-- On the nodes --------------------------------------------------------------------------------

-- Called once on each node, as root. A failure drains the node.
function hres_node_job_prolog(prep, job)
    slurm.log_info("job %d uses %s", job.job_id, prep.payload)
    return slurm.SUCCESS
end

function hres_node_job_epilog(prep, job)
    return slurm.SUCCESS
end

-- Called for each task: the prolog as root, the user prolog as the job's owner, and the epilog as root.
function hres_node_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_user_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_task_epilog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end
