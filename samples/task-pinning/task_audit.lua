-- Logs each launch, and each task that fails.

function task_slurmd_launch_request(step)
    slurm.log_info("audit: %s starts %d tasks of job %d", step.user_name, step.node_tasks, step.job_id)
    return slurm.SUCCESS
end

function task_post_term(step, task)
    if task.exit_code ~= 0 or task.signal ~= 0 then
        slurm.log_info("audit: task %d ended with code %d, signal %d", task.global_id, task.exit_code, task.signal)
    end
    return slurm.SUCCESS
end
