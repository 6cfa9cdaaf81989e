for name in ([[job_process setup data_in test_data_in real_size paths pre_run post_run data_out test_data_out
    job_teardown get_status pools]]):gmatch("%S+") do
    _G["slurm_bb_" .. name] = function() return slurm.SUCCESS end
end

function slurm_bb_setup(job_id, uid, gid, pool, size, job_script, job_info)
    slurm.log_info("T setup %s het=%d+%d %s;", job_id, job_info.het_job_id, job_info.het_job_offset, job_info.burst_buffer)
    return slurm.SUCCESS
end
