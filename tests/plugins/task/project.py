"""A project whose task scripts log each call, and succeed unless a test says otherwise."""

from tests.cluster.scenario_steps import run_steps

# `does.post_term = function(step, task)` gives task_post_term its results.
LOGGING_HOOKS = """does = {}
for name in ("slurmd_batch_request slurmd_launch_request pre_setuid pre_launch_priv pre_launch post_term "
        .. "post_step add_pid update_mem_limit"):gmatch("%S+") do
    _G["task_" .. name] = function(step, ...)
        T(me or "", name, type(step) == "table" and step.kind or "")
        if does[name] then return does[name](step, ...) end
    end
end
"""


def hook_body(name, body):
    return f"does.{name} = function(step, task, env) {body} end "


def run_project(script, steps, plugins="task/lua", conf="", files=None, **options):
    project = {
        "task.lua": LOGGING_HOOKS + script,
        "task_pin.lua": f'{LOGGING_HOOKS} me = "pin" {script}',
        "task_audit.lua": f'{LOGGING_HOOKS} me = "audit"',
    }
    return run_steps(project | (files or {}), steps, f"{conf}\nTaskPlugin={plugins}", **options)
