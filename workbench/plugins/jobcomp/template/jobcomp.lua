-- Runs inside slurmctld with the job lock held: keep it quick.
local ENDINGS = { [0] = "requeued", [3] = "completed", [4] = "cancelled", [5] = "failed", [6] = "timed out" }

function slurm_jobcomp_log_record(job_rec)
  -- job_state has flags above 255, and exit_code is a wait status.
  local ending = ENDINGS[job_rec.job_state % 256] or "ended"
  local status = math.floor(job_rec.exit_code / 256)
  slurm.log_info("job %d %s on %s with status %d", job_rec.job_id, ending, job_rec.nodes or "no node", status)
  return slurm.SUCCESS
end
