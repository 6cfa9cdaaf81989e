-- Gives each job a folder on fast storage. Slurm reloads this file for every call, so globals do not persist.
-- Every argument except job_info is a string. All of these hooks are required.

local function folder(job_id) return string.format("/scratch/job-%d", tonumber(job_id)) end

-- On success, os.execute returns 0 in Lua 5.1 and true in later versions.
local function run(command)
    local result = os.execute(command)
    if result == true or result == 0 then return slurm.SUCCESS end
    return slurm.ERROR, "failed: " .. command
end

function slurm_bb_pools()
    return slurm.SUCCESS, '{"pools": [{"id": "scratch", "quantity": 1000, "granularity": 1000000000}]}'
end

-- Called at submission to check the directives. It holds the controller's locks, so keep it fast.
function slurm_bb_job_process(job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_setup(job_id, uid, gid, pool, bb_size, job_script, job_info)
    return run("mkdir -p " .. folder(job_id))
end

function slurm_bb_data_in(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

-- From Slurm 24.05, return slurm.SUCCESS, slurm.SLURM_BB_BUSY to be called again after PollInterval seconds.
function slurm_bb_test_data_in(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_real_size(job_id, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_paths(job_id, job_script, path_file, uid, gid, job_info)
    local file = assert(io.open(path_file, "w"))
    file:write("SCRATCH=", folder(job_id), "\n")
    file:close()
    return slurm.SUCCESS
end

function slurm_bb_pre_run(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_post_run(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_data_out(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_test_data_out(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

-- Slurm may call this more than once, and even for a job whose setup never ran.
function slurm_bb_job_teardown(job_id, job_script, hurry, uid, gid)
    return run("rm -rf " .. folder(job_id))
end

function slurm_bb_get_status(uid, gid, ...) return slurm.SUCCESS, "scratch is up\n" end
