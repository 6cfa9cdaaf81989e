"""A script with coroutines and random numbers, and a debug session in which a user acts on it."""

from tests.engine.projects import SUBMIT, line_of
from tests.support import log_of
from workbench.trace import journal
from workbench.trace.journal import RunCommand
from workbench.worker import protocol

SCRIPT = """\
local function token(job)
  local parts = {}
  for key in pairs {a = 1, b = 2, c = 3} do parts[#parts + 1] = key end
  return table.concat(parts) .. math.random(1000) .. "-" .. job.job_id
end
function hres_controller_job_prerun(_, job)
  slurm.log_info("%s", tostring({}))
  return 0
end
function hres_controller_job_async_prerun(_, job)
  local next_token = coroutine.wrap(function()
    coroutine.yield(token(job))
  end)
  os.execute("sleep 2")
  return 0, next_token()
end
function hres_node_job_prolog(prep, job)
  slurm.log_info("attached %s", prep.payload)
  return job.job_id == 2 and undefined.field or 0
end
"""
SCENARIO = SUBMIT + "  - run: sbatch -L qpu:1 job.sh\n  - until: {job: 1, state: COMPLETED, within: 60}\n"
IN_ASYNC = protocol.Breakpoint(file="hres.lua", line=line_of(SCRIPT, "sleep 2"))


def by_hand(engine, setup):
    """Perform several actions in a debug session, and return its trace."""
    call = engine.start(setup, IN_ASYNC).call
    engine.act(RunCommand("squeue"))
    engine.act(journal.ForceResult(call, "0, 'forced'"))
    engine.act(RunCommand("scancel 2"))
    engine.finish()
    engine.act(RunCommand("sbatch -L qpu:1 job.sh", "bob"))
    engine.act(RunCommand("scancel --bogus"))
    assert "lua: attached forced" in log_of(engine.trace)
    return engine.trace
