function slurm_jobcomp_log_record(job)
    slurm.log_info("T record %d state=%d exit=%d het=%d+%d set=%s nodes=%s;", job.job_id, job.job_state, job.exit_code,
        job.het_job_id, job.het_job_offset, tostring(job.het_job_id_set), tostring(job.nodes))
    return slurm.SUCCESS
end
