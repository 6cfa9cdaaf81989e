function slurm_cli_setup_defaults(options)
    return slurm.SUCCESS
end

function slurm_cli_pre_submit(options, offset)
    slurm.log_info("pre_submit %d name=%s ntasks=%s", offset, tostring(options["job-name"]), options.ntasks)
    return slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job_id, step_id)
    slurm.log_info("post_submit %d job=%d", offset, job_id)
    return slurm.SUCCESS
end
