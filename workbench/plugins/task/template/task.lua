-- Pins each task to its own CPUs. Slurm has no Lua task plugin, so use this to try an idea before writing it in C.
-- Every hook is optional, and each call gets a new Lua state.

function task_pre_launch_priv(step, task)
    if step.kind ~= "normal" then return slurm.SUCCESS end
    local mask = (2 ^ step.cpus_per_task - 1) * 2 ^ (task.local_id * step.cpus_per_task)
    return slurm.SUCCESS, string.format("%x", mask)
end

function task_pre_launch(step, task, env)
    return slurm.SUCCESS, { OMP_NUM_THREADS = step.cpus_per_task }
end
