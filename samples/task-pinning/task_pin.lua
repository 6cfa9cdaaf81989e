-- Packs tasks onto CPUs so that no task spans two caches. Four CPUs share one cache.

local CPUS_PER_CACHE = 4

function task_slurmd_launch_request(step)
    if CPUS_PER_CACHE % step.cpus_per_task ~= 0 and step.cpus_per_task % CPUS_PER_CACHE ~= 0 then
        return slurm.ERROR, string.format("%d CPUs for each task would straddle a cache", step.cpus_per_task)
    end
    return slurm.SUCCESS
end

function task_pre_launch_priv(step, task)
    if step.kind ~= "normal" then return slurm.SUCCESS end
    local first_cpu = task.local_id * step.cpus_per_task
    return slurm.SUCCESS, string.format("%x", (2 ^ step.cpus_per_task - 1) * 2 ^ first_cpu)
end

function task_pre_launch(step, task, env)
    if env.OMP_NUM_THREADS then return slurm.SUCCESS end
    return slurm.SUCCESS, { OMP_NUM_THREADS = step.cpus_per_task }
end
