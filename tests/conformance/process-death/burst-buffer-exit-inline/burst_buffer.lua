-- Every hook succeeds, unless it is defined again below.
for _, name in ipairs {
    "job_process", "pools", "job_teardown", "setup", "data_in", "test_data_in", "real_size", "paths",
    "pre_run", "post_run", "data_out", "test_data_out", "get_status",
} do
    _G["slurm_bb_" .. name] = function() return slurm.SUCCESS end
end

function slurm_bb_job_process() os.exit(0) end
