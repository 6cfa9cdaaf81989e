-- Runs inside slurmctld and holds the job lock, so keep it fast.
local ENDINGS = { [0] = "requeued", [3] = "completed", [4] = "cancelled", [5] = "failed", [6] = "timed out" }

function slurm_jobcomp_log_record(job_rec)
  -- Only the low byte of job_state is the state. exit_code is a wait status, so `exit 3` gives 768.
  local ending = ENDINGS[job_rec.job_state % 256] or "ended"
  local status = math.floor(job_rec.exit_code / 256)
  slurm.log_info("job %d %s on %s with status %d", job_rec.job_id, ending, job_rec.nodes or "no node", status)
  return slurm.SUCCESS
end
