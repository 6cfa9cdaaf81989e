"""Generates requests that meet the differences between releases, and that reach the script's branches."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec import structs

from workbench.engine.loading.plan import RunPlan, read_conf
from workbench.project.scenario.scenario import CommandStep, UserEntry
from workbench.project.scenario.writer import write_scenario
from workbench.project.settings import SlurmConf
from workbench.trace.model import Setup
from workbench.upgrade.source import ScriptPair
from workbench.util.text import yaml_quoted

_SCENARIO = "generated-request.scenario.yaml"
_JOB = "generated-request.sh"
_NEW_USER = "newuser"  # This user has no association.
_REVIEWING_KINDS = {"job_submit", "cli_filter"}
_JOB_SECONDS = 90
_MAX_VALUES = 12
_TRIVIAL_HOOK_FACTS = 2  # `return slurm.SUCCESS` reads two names.
_REPEATS = 12  # The number of submissions before a reconfiguration, so that a counter can reach its limit.

# Each group of options is used only if the source matches its pattern, and so can notice the options.
_OPTIONS = {
    "": ("",),
    "task|nodes|cpus|TASK|NPROCS": (
        "-c 2", "-c 64", "-n 4", "-N 2 --ntasks-per-node=3", "-N 2 --ntasks-per-node=64",
        "-n 4 --ntasks-per-node=2", "-n 512 --ntasks-per-node=2",
    ),
    "time|mem": ("-t 95 --mem=1500", "-t 30-0:01 --mem-per-cpu=333", "--mem=4000G"),
    "name|NAME|comment|std_out|array": ("-J test --comment=test -o test.out --array=1-2",),
    "exclusive|shared|get.user.env": ("--exclusive", "--get-user-env"),
    "gres|tres|gpu|GPU|TRES|min_cpus": (
        "--gres=gpu:1", "--gres=gpu:4", "--gres=gpu:64", "--gres=gpu:a100:2", "--gpus=2", "--gpus=64",
        "--gpus-per-node=2", "-n 1 --gpus-per-task=1", "-n 1 --gpus-per-task=64",
        "-n 1 -c 2 --gpus-per-task=2", "--gpus=2 --cpus-per-gpu=2", "--gpus=4 --cpus-per-gpu=64",
        "--gpus=1 --mem-per-gpu=1G", "--gpus=1 --gpu-bind=closest",
    ),
}  # fmt: skip
# These are combined with each partition, and with each value that the script compares a field with.
_MAIN_OPTIONS = (
    "",
    "-t 95 -c 2 --mem=1500",
    "-t 30 -N 2 --ntasks-per-node=3",
    "-t 30 -n 1 --gres=gpu:4 --gpus-per-task=4",
)
_UPDATES = ("TimeLimit=10", "TimeLimit=95", "NumNodes=2", "Comment=changed", "Gres=gpu:1")
_OPTION_OF_FIELD = {
    "account": "account", "qos": "qos", "partition": "partition", "name": "job-name", "job-name": "job-name",
    "comment": "comment", "features": "constraint", "constraint": "constraint", "reservation": "reservation",
    "licenses": "licenses", "wckey": "wckey",
}  # fmt: skip


def generated_requests(setup: Setup, scripts: Sequence[ScriptPair]) -> dict[str, Setup]:
    """Return a setup for each request, by its description. Each has the users and stubs of `setup`."""
    conf = read_conf(setup.files)
    if conf is None:
        return {}
    scenario = RunPlan(setup).scenario
    user = next((step.user for step in scenario.steps if isinstance(step, CommandStep)), "alice")
    free_uid = max((entry.uid for entry in scenario.user_entries.values()), default=0) + 5000
    users = {_NEW_USER: UserEntry(free_uid)} | scenario.user_entries
    entry = users.get(user)
    account = f"-A {shlex.quote(entry.accounts[0])} " if entry and entry.accounts else ""
    kinds = {script.kind.declaration.kind for script in scripts}
    job = _batch_script(setup, "burst_buffer" in kinds)
    settings = write_scenario(structs.replace(scenario, user_entries=users, always=(), actions=(), steps=()))
    # Other plugins are called until the job has ended.
    last_step = "" if kinds <= _REVIEWING_KINDS else f"  - sleep: {_JOB_SECONDS}\n"
    setups = {}
    for description, commands in _requests(conf, scripts, account, user):
        steps = "".join(_steps(name, line) for name, line in commands)
        files = setup.files | {_SCENARIO: f"{settings}steps:\n{steps}{last_step}".encode(), _JOB: job}
        generated = (*setup.generated_files, _SCENARIO, _JOB)
        setups[description] = structs.replace(
            setup, files=files, scenario=_SCENARIO, generated_files=generated
        )
    return setups


def _steps(user: str, line: str) -> str:
    step = f"run: {yaml_quoted(line)}, user: {yaml_quoted(user)}, exit: any"
    if line.startswith(("srun", "salloc")):  # These would wait forever for a job that cannot start.
        return f"  - {{{step}, background: true}}\n  - sleep: 2\n"
    return f"  - {{{step}}}\n"


def _batch_script(setup: Setup, has_burst_buffer: bool) -> bytes:
    """Return a short batch script. For a burst buffer, it has the directives of one of the project's jobs."""
    directives: list[bytes] = []
    if has_burst_buffer:
        named = re.search(rb"(?im)^\s*Directive\s*=\s*#?(\w+)", setup.files.get("burst_buffer.conf", b""))
        word = named[1] if named else b"BB_LUA"
        jobs = (data for data in setup.files.values() if data.startswith(b"#!"))
        found = (re.findall(rb"(?m)^#%s\b[^\r\n]*" % word, data) for data in jobs)
        directives = next(filter(None, found), [b"#" + word])
    return b"\n".join([b"#!/bin/sh", *directives, b"sleep 1\n"])


def _requests(
    conf: SlurmConf, scripts: Sequence[ScriptPair], account: str, user: str
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield the description of each request, and its commands with their users."""
    kinds = {script.kind.declaration.kind for script in scripts}

    def sbatch(options: str) -> str:
        return " ".join(filter(None, ("sbatch", options.strip(), _JOB)))

    def described(*lines: str) -> tuple[str, list[tuple[str, str]]]:
        return f"`{lines[-1].replace(_JOB, 'job.sh')}`", [(user, line) for line in lines]

    gpu_nodes = {node.name for node in conf.nodes if node.gres}
    default = next((part for part in conf.partitions if part.default), None)
    with_gpus = next((part for part in conf.partitions if gpu_nodes & set(part.nodes)), default)
    # Many scripts first refuse a job that lacks an account, a time limit or a partition.
    usual, usual_gpu = (
        f"{account}-t 20 " + (f"-p {shlex.quote(part.name)} " if part else "")
        for part in (default, with_gpus)
    )
    reviews_requests = bool(kinds & _REVIEWING_KINDS)
    for options in (
        options for words, group in _OPTIONS.items() if _mention(scripts, words) for options in group
    ):
        if reviews_requests:
            yield described(sbatch(options))
        yield described(sbatch((usual_gpu if "gpu" in options else usual) + options))
    for line in (
        f"srun {usual}echo a b",
        f"salloc {usual}echo a b",
        f"srun {usual}--pty --exclusive true",
        "srun true",
    ):
        yield described(line)
    if reviews_requests:
        for choice in _compared_values(conf, scripts):
            for options in _MAIN_OPTIONS:
                yield described(sbatch(f"{account if options else ''}{choice} {options}"))
    if "job_submit" in kinds:
        facts = (fact for script in scripts for fact in (*script.old.accesses, *script.old.calls))
        in_modify = sum(fact.hook == "slurm_job_modify" for fact in facts)
        for update in _UPDATES if in_modify > _TRIVIAL_HOOK_FACTS else _UPDATES[:1]:
            yield described(sbatch(f"{usual}--hold"), f"scontrol update JobId=1 {update}")
        yield "`sbatch job.sh` by a user who has no association", [(_NEW_USER, sbatch(usual))]
        keeps_variables = any(script.kept_variables for script in scripts)
        for options in (usual, f"{usual_gpu}--gres=gpu:1") if keeps_variables else ():
            description, once = described(sbatch(f"{options} --hold".replace("  ", " ")))
            yield (
                f"{description} before and after `scontrol reconfigure`",
                [*once * _REPEATS, ("root", "scontrol reconfigure"), *once * 2],
            )
    if "burst_buffer" in kinds:
        yield described(sbatch(usual), "scancel 1")
        for words in ("", *_compared_words(scripts), "first second"):
            yield described(f"scontrol show bbstat {words}".strip())


def _mention(scripts: Sequence[ScriptPair], pattern: str) -> bool:
    """Return whether a script contains the pattern. One that could not be analysed may contain anything."""
    sources = (source for script in scripts for source in script.old.sources.values())
    is_unknown = any(not script.old.analysed or script.old.may_define_unknown_globals for script in scripts)
    return is_unknown or any(re.search(pattern.encode(), source) for source in sources)


def _compared_values(conf: SlurmConf, scripts: Sequence[ScriptPair]) -> list[str]:
    """Return an option for each text that the scripts compare a field with, and for each partition."""
    values = [
        (use.operand.path, use.other.text)
        for script in scripts
        for use in script.old.operations
        if use.operator in ("==", "~=")
    ]
    if _mention(scripts, "partition"):
        values += [("partition", partition.name) for partition in conf.partitions]
    options = (
        f"--{option}={text}"
        for path, text in values
        if (option := _OPTION_OF_FIELD.get(path.rpartition(".")[2]))
        and text
        and re.fullmatch(r"[\w.:-]+", text)
    )
    return list(dict.fromkeys(options))[:_MAX_VALUES]


def _compared_words(scripts: Sequence[ScriptPair]) -> list[str]:
    """Return the words that `slurm_bb_get_status` may expect from the user."""
    hooks = filter(None, (script.old.hooks.get("slurm_bb_get_status") for script in scripts))
    words = (
        word for hook in hooks for word in re.findall(rb"""[=~]=\s*["'](\w+)["']""", hook.node.text or b"")
    )
    return [word.decode() for word in dict.fromkeys(words)][:_MAX_VALUES]
