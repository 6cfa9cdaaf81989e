"""A project whose burst buffer script logs each call, and succeeds unless a test says otherwise."""

from tests.cluster.scenario_steps import run, run_steps

SUBMIT = run("sbatch job.sh")
# `does.setup = function(job_id, ...)` gives slurm_bb_setup its results.
LOGGING_HOOKS = """does = {}
function does.pools() return 0, '{"pools": [{"id": "fast", "quantity": 10, "granularity": 1024}]}' end
for name in ("job_process pools setup data_in test_data_in real_size paths pre_run post_run data_out "
        .. "test_data_out job_teardown get_status"):gmatch("%S+") do
    _G["slurm_bb_" .. name] = function(...)
        local job_id, _, hurry = ...
        if name == "job_teardown" then T(name, job_id, hurry) elseif name ~= "pools" then T(name, job_id) end
        if does[name] then return does[name](...) end
    end
end
local function contents(path) return (io.open(path):read("*a"):gsub("\\n", "|")) end
"""


def run_project(
    script, steps, settings="", directives="#BB_LUA pool=fast capacity=4K", files=None, conf="", **options
):
    project = {"burst_buffer.lua": LOGGING_HOOKS + script, "burst_buffer.conf": settings} | (files or {})
    project = {name: text for name, text in project.items() if text is not None}
    conf += "\nBurstBufferType=burst_buffer/lua"
    return run_steps(project, steps, conf, f"{directives}\nsleep 20", **options)


def buffer_is(state, job=1):
    return run(f"scontrol show job {job}", stdout_has=[f"BurstBufferState={state}\n"])


def burst_has(*texts, user="alice"):
    return run("scontrol show burst", stdout_has=texts, user=user)
