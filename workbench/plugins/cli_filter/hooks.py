"""The declarations of the three cli_filter/lua hooks, and of the options that they receive."""

from collections.abc import Mapping
from functools import partial

from workbench.commands.parsing import value_types
from workbench.commands.submit.option_definitions import COMMAND_LETTERS, SUBMIT_OPTIONS, SubmitOption
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

# If two commands define an option with the same name, the first definition is used.
BY_NAME = {option.name: option for option in reversed(SUBMIT_OPTIONS)}


def _field(option: SubmitOption) -> Field:
    commands = [name for name, letter in COMMAND_LETTERS.items() if letter in option.commands]
    restriction = f"Only for {' and '.join(commands)}." if len(commands) < len(COMMAND_LETTERS) else ""
    never_nil = option.name == "chdir" or (option.unset and (option.in_other_commands or not restriction))
    return Field(
        option.name,
        "string" if never_nil else "string?",
        " ".join(filter(None, (option.help or f"`--{option.name}`.", restriction))),
        writable=True,
        user_text=option.kind in (value_types.TEXT, value_types.FILE, value_types.GRES),
        unset=f'"{option.unset}"' if option.unset else "",
    )


_OPTIONS = Field(
    "options",
    "table",
    "The options as strings, by long name. Many options that belong to another command are "
    '"invalid-context".',
    (
        Field("type", "string", 'The command: "sbatch", "salloc" or "srun".'),
        Field("argv", "table", "The script or program, and its arguments.", shape="list", user_text=True),
        Field("environment", "string?", "No command has this option."),
        Field("spank", "table", "The options of SPANK plugins. Always empty in the workbench."),
        Field("spank_job_env", "table", "The variables of SPANK plugins. Always empty in the workbench."),
        *(_field(BY_NAME[name]) for name in sorted(BY_NAME)),
    ),
    "record",
    proxy=True,
)
_OFFSET = Field("offset", "number", "The index of the component in a heterogeneous job, starting at 0.")
_hook = partial(
    Hook,
    runs_in="the command, as the user",
    client_side=True,
    state="command",
    family="submit",
    on_failure="The command prints `cli_filter plugin terminated with error` and exits with status 1.",
    on_error="The command prints the error, skips the rest of the hook and continues, so the job is "
    "ACCEPTED.",
    on_non_numeric="Slurm treats that as success, so the job is ACCEPTED.",
    source="cli_filter_lua.c",
    evidence="recorded",
)

SETUP_DEFAULTS = _hook(
    "slurm_cli_setup_defaults",
    (_OPTIONS,),
    "Called before the options are parsed, so the user's options override what it sets. sbatch calls it "
    "twice, and srun calls it only outside a job.",
)
PRE_SUBMIT = _hook(
    "slurm_cli_pre_submit",
    (_OPTIONS, _OFFSET),
    "Called after all options are parsed, for a job or a step. What it sets overrides the user's options.",
)
POST_SUBMIT = _hook(
    "slurm_cli_post_submit",
    (
        _OFFSET,
        Field("job_id", "number", "The job's id."),
        Field("step_id", "number", "The id of the step that srun started.", unset="NO_VAL"),
    ),
    "Called after the controller has accepted the job or step.",
    on_failure="Slurm ignores the failure.",
    on_error="The command prints the error and continues.",
    on_non_numeric="The command prints a message about it and continues.",
)
DECLARATION = PluginDeclaration(
    "cli_filter",
    "cli_filter/lua",
    "cli_filter.lua",
    (SETUP_DEFAULTS, PRE_SUBMIT, POST_SUBMIT),
    slurm_adds=(
        Field(
            "json_cli_options",
            "function",
            "`json_cli_options(options)` returns the options that are set, as JSON.",
        ),
        Field(
            "json_env", "function", "`json_env()` returns the environment as JSON, without Slurm's variables."
        ),
        Field("cli_store", "function", "`cli_store(n, text)` stores a string until the command ends."),
        Field("cli_retrieve", "function", "`cli_retrieve(n)` returns the string stored under `n`, or nil."),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    if not {"lua", DECLARATION.title} & conf.options("CliFilterPlugins").keys():
        return []
    return [conf.options("CliFilterParameters").get("cli_filter_lua_path") or SCRIPT_PATH]
