-- Stages a job's data through the flash pool.
local site = dofile("/etc/slurm/site.lua")

function slurm_bb_pools()
    return slurm.SUCCESS, '{"pools": [{"id": "flash", "quantity": 1000, "granularity": 1000000000}]}'
end

function slurm_bb_setup(job_id, uid, gid, pool, bb_size) return site.run("create %s %s", job_id, bb_size) end
function slurm_bb_data_in(job_id) return site.run("copy-in %s", job_id) end
function slurm_bb_pre_run(job_id) return site.run("mount %s", job_id) end
function slurm_bb_post_run(job_id) return site.run("unmount %s", job_id) end
function slurm_bb_data_out(job_id) return site.run("copy-out %s", job_id) end
function slurm_bb_job_teardown(job_id) return site.run("destroy %s", job_id) end

slurm_bb_job_process, slurm_bb_real_size, slurm_bb_paths = site.succeed, site.succeed, site.succeed
slurm_bb_test_data_in, slurm_bb_test_data_out, slurm_bb_get_status = site.succeed, site.succeed, site.succeed
