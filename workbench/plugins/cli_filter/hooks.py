"""The three functions of cli_filter/lua, and the options that they are given."""

from collections.abc import Mapping
from functools import partial

from workbench.commands.parsing import value_types
from workbench.commands.submit.option_definitions import COMMAND_LETTERS, SUBMIT_OPTIONS, SubmitOption
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

# A name that two commands use differently has the meaning of the first.
BY_NAME = {option.name: option for option in reversed(SUBMIT_OPTIONS)}


def _field(option: SubmitOption) -> Field:
    commands = [name for name, letter in COMMAND_LETTERS.items() if letter in option.commands]
    only = f"Of {' and '.join(commands)}." if len(commands) < len(COMMAND_LETTERS) else ""
    is_text = option.name == "chdir" or (option.unset and (option.in_other_commands or not only))
    return Field(
        option.name,
        "string" if is_text else "string?",
        " ".join(filter(None, (option.help or f"`--{option.name}`.", only))),
        writable=True,
        user_text=option.kind in (value_types.TEXT, value_types.FILE, value_types.GRES),
        unset=f'"{option.unset}"' if option.unset else "",
    )


_OPTIONS = Field(
    "options",
    "table",
    'By long name, as text. Many options of another command read "invalid-context".',
    (
        Field("type", "string", '"sbatch", "salloc" or "srun".'),
        Field("argv", "table", "The script or program, and its arguments.", shape="list", user_text=True),
        Field("environment", "string?", "No command has this option."),
        Field("spank", "table", "The options of SPANK plugins; always empty here."),
        Field("spank_job_env", "table", "The variables of SPANK plugins; always empty here."),
        *(_field(BY_NAME[name]) for name in sorted(BY_NAME)),
    ),
    "record",
    proxy=True,
)
_OFFSET = Field("offset", "number", "The component of a heterogeneous job, from 0.")
_hook = partial(
    Hook,
    runs_in="the command, as the user",
    client_side=True,
    state="command",
    family="submit",
    on_failure="The command prints `cli_filter plugin terminated with error` and exits with 1.",
    on_error="The command prints it, skips the function's remaining rules, and goes on: the job is ACCEPTED.",
    on_non_numeric="Slurm takes that as success: the job is ACCEPTED.",
    source="cli_filter_lua.c",
)

SETUP_DEFAULTS = _hook(
    "slurm_cli_setup_defaults",
    (_OPTIONS,),
    "Before the options are read, so the user's own win. sbatch calls it twice, srun only outside a job.",
)
PRE_SUBMIT = _hook(
    "slurm_cli_pre_submit",
    (_OPTIONS, _OFFSET),
    "When all options are read, also for a step. What it sets wins.",
)
POST_SUBMIT = _hook(
    "slurm_cli_post_submit",
    (
        _OFFSET,
        Field("job_id", "number", "The job's id."),
        Field("step_id", "number", "The step of an srun.", unset="NO_VAL"),
    ),
    "When the controller has accepted the job or step.",
    on_failure="Nothing changes.",
    on_error="The command prints it and goes on.",
    on_non_numeric="The user sees a line about it, and nothing else changes.",
)
DECLARATION = PluginDeclaration(
    "cli_filter",
    "cli_filter/lua",
    "cli_filter.lua",
    (SETUP_DEFAULTS, PRE_SUBMIT, POST_SUBMIT),
    slurm_adds=(
        Field("json_cli_options", "function", "`json_cli_options(options)` gives the set options as JSON."),
        Field("json_env", "function", "`json_env()` gives the environment as JSON, without Slurm's own."),
        Field("cli_store", "function", "`cli_store(n, text)` keeps a text until the command ends."),
        Field("cli_retrieve", "function", "`cli_retrieve(n)` gives that text, or nil."),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    if not {"lua", DECLARATION.title} & conf.options("CliFilterPlugins").keys():
        return []
    return [conf.options("CliFilterParameters").get("cli_filter_lua_path") or SCRIPT_PATH]
