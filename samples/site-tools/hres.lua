-- Leases an FPGA board for each job from the site's broker, and hands the lease to the job's nodes.
package.path = "/opt/site/lua/?.lua;" .. package.path

local board = require("board") -- The vendor's native module.
local cjson = require("cjson")
local shell = require("shell")

local LEASES = "/var/spool/slurmctld/leases"

local function job_folder(job)
  return "/run/fpga/" .. job.job_id
end

local function give_back(job_id)
  if shell.run("timeout 5 brokerctl release %s", job_id) then
    os.remove(LEASES .. "/" .. job_id)
    slurm.log_info("released the board of job %s", job_id)
  end
end

function hres_create_context(ctx, layers)
  return shell.run("umask 077 && mkdir -p %s", LEASES) and slurm.SUCCESS or slurm.ERROR
end

-- The broker may be slow, so leases are returned here, where the controller's locks are not held.
function hres_maintenance(ctx, layers)
  local holders = shell.run("ls %s", LEASES)
  local queued = shell.run("squeue -h -o %%i")
  for job_id in (queued and holders or ""):gmatch("%d+") do
    if not queued:find("%f[%d]" .. job_id .. "%f[%D]") then
      give_back(job_id)
    end
  end
  local is_up = shell.run("timeout 2 brokerctl ping") ~= nil
  for _, layer in ipairs(layers) do
    layer.disable_layer = not is_up
  end
  return slurm.SUCCESS
end

function hres_controller_job_async_prerun(ctx, job, prep)
  -- Write the note first, so that no board is lost if slurmctld crashes while the broker is working.
  assert(io.open(LEASES .. "/" .. job.job_id, "w")):close()
  local answer = shell.run("brokerctl lease %s --user %s", job.job_id, shell.run("id -nu %s", job.user_id))
  if not answer then
    slurm.log_error("job %d got no lease", job.job_id)
    return slurm.ESLURM_HRES_REMOTE_FAIL
  end
  local lease = cjson.decode(answer).lease
  slurm.log_info("leased %s for job %d", lease, job.job_id)
  return slurm.SUCCESS, lease
end

function hres_node_job_prolog(prep, job)
  local folder = job_folder(job)
  if not shell.run("mkdir -p %s && chown %s %s", folder, job.user_id, folder) then
    return slurm.ERROR
  end
  local device = board.attach(prep.payload)
  local file = assert(io.open(folder .. "/env", "w"))
  file:write("FPGA_DEVICE=", device, "\n")
  file:close()
  slurm.log_info("job %d has %s on %s", job.job_id, device, shell.run("hostname"))
  return slurm.SUCCESS
end

function hres_node_job_epilog(prep, job)
  shell.run("rm -rf %s", job_folder(job))
  return slurm.SUCCESS
end

local function succeed()
  return slurm.SUCCESS
end

hres_destroy_context = succeed
hres_controller_job_prerun = succeed
hres_controller_job_revoke = succeed
hres_controller_job_epilog = succeed
hres_node_task_prolog = succeed
hres_node_user_task_prolog = succeed
hres_node_task_epilog = succeed
