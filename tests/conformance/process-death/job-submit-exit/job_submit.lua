function slurm_job_submit(job)
    if job.name == "last" then os.exit(0) end
    return slurm.SUCCESS
end

function slurm_job_modify() return slurm.SUCCESS end
