"""Small scripts for the tests. A line that ends in `--! RULE` is where that finding is expected."""

import re

from workbench.findings import lint
from workbench.plugins.hres.hooks import DECLARATION as HRES
from workbench.plugins.hres.rules import RULES
from workbench.slurm.declarations import Field, Hook, HookChange, PluginDeclaration

HOOKS = {hook.name: hook for hook in HRES.hooks}
SHORT = {
    "create": "hres_create_context",
    "maintenance": "hres_maintenance",
    "validate": "hres_validate_args",
    "prerun": "hres_controller_job_prerun",
    "async_prerun": "hres_controller_job_async_prerun",
    "epilog": "hres_controller_job_epilog",
    "prolog": "hres_node_job_prolog",
    "node_epilog": "hres_node_job_epilog",
    "task": "hres_node_task_prolog",
}


def hres(top="", **bodies):
    """A whole hres script with these bodies, and every other required hook empty."""
    given = {SHORT[short]: body for short, body in bodies.items()}
    lines = [top]
    for name, hook in HOOKS.items():
        if name in given or (hook.required and name not in top):
            params = ", ".join(param.name for param in hook.params)
            lines.append(f"function {name}({params})\n{given.get(name, '')}\nend")
    return "\n".join(lines) + "\n"


def marked(source):
    return [
        (rule, number)
        for number, line in enumerate(source.splitlines(), 1)
        for rule in re.findall(r"--! ([\w-]+)", line)
    ]


def places(problems):
    assert all(problem.message and problem.fix for problem in problems)
    return sorted(((problem.rule, problem.line) for problem in problems), key=lambda place: place[::-1])


def lint_hres(source, lua="5.4", files=None):
    return lint("hres.lua", source.encode(), HRES, lua, files, RULES)


# A plugin kind made up to have what hres lacks: unset markers, writable fields, hooks that changed.
_REQUEST = Field(
    "job_desc",
    "table",
    shape="record",
    proxy=True,
    fields=(
        Field("name", "string?", writable=True, user_text=True),
        Field("user_name", "string"),
        Field("time_limit", "number", writable=True, unset="NO_VAL"),
        Field("cpus_per_task", "number", writable=True, unset="NO_VAL16"),
        Field("begin_time", "number", writable=True, unset="0"),
    ),
)
GATE = PluginDeclaration(
    "gate",
    "gate/lua",
    "gate.lua",
    (
        Hook(
            "slurm_gate_submit",
            (_REQUEST, Field("uid", "number")),
            "At submission.",
            "slurmctld",
            "controller",
            "submit",
            on_non_numeric="Slurm accepts the job.",
        ),
        Hook(
            "slurm_gate_status",
            (Field("uid", "string"), Field("gid", "string"), Field("...", "string")),
            "On request.",
            "slurmctld",
            "controller",
            "daemon",
            changes=(
                HookChange("23.02", "It gained uid and gid.", ("...",)),
                HookChange("21.08", "It is new."),
            ),
        ),
    ),
    slurm_adds=(Field("user_msg", "function"),),
)


def gate(body, top="", status="function slurm_gate_status(uid, gid, ...) end"):
    return f"{top}\nfunction slurm_gate_submit(job, uid)\n{body}\nreturn slurm.SUCCESS\nend\n{status}\n"


def lint_gate(source):
    return lint("gate.lua", source.encode(), GATE)
