-- Logs the record of each job that ends.
local fields = dofile("/etc/slurm/fields.lua")
local REC = [[
job_id job_state exit_code derived_ec restart_cnt nodes batch_host total_cpus total_nodes time_limit partition
name user_name start_time end_time tres_fmt_alloc_str]]

function slurm_jobcomp_log_record(job_rec)
    slurm.log_info("@@ended %s", fields.dump(job_rec, REC))
    return slurm.SUCCESS
end
