function slurm_jobcomp_log_record(job)
    slurm.log_info("job %d ended in state %d with status %d", job.job_id, job.job_state, job.exit_code)
    return slurm.SUCCESS
end
