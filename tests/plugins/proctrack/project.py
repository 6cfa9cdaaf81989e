"""A project whose proctrack script logs each call, and succeeds unless a test says otherwise."""

from tests.cluster.scenario_steps import run_steps

# `does.wait = function(id)` gives proctrack_g_wait its result.
LOGGING_HOOKS = """does = {create = function() return 5 end, get_pids = function() return {} end}
for name in ("create add signal wait destroy find has_pid get_pids"):gmatch("%S+") do
    _G["proctrack_g_" .. name] = function(...)
        local id, signal = ...
        if name == "signal" then T(("signal %d"):format(signal))
        elseif name == "destroy" then T(("destroy %.0f"):format(id)) else T(name) end
        if does[name] then return does[name](...) end
    end
end
"""


def hook_body(name, body):
    return f"does.{name} = function(job, id, pid) {body} end "


def run_project(script, steps, conf="", files=None, **options):
    project = {"proctrack.lua": LOGGING_HOOKS + script} | (files or {})
    return run_steps(project, steps, f"{conf}\nProctrackType=proctrack/lua", **options)
