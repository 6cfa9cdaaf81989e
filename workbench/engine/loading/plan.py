"""Parses and validates a setup once, so that any number of runs can share the result."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from posixpath import normpath

from msgspec import structs

from workbench import __version__
from workbench.engine.loading.accounting import InitialAccounting
from workbench.engine.loading.unread_links import unread_link_problems
from workbench.engine.loading.unrendered_scripts import template_warnings
from workbench.engine.loading.unused_scripts import unused_script_problems
from workbench.findings import Analyser
from workbench.host.users import UserDatabase
from workbench.lua.compilation.compiler import lua_release
from workbench.plugins import KINDS
from workbench.plugins.common.sample_jobs import sample_user
from workbench.plugins.kind import PluginKind
from workbench.project.conf.resources_yaml import read_resources
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.project.scenario import scenario as steps
from workbench.project.script_paths import project_file_at
from workbench.project.settings import PROJECT_ROOT, ConfigRejected, SlurmConf
from workbench.slurm.releases import UnknownRelease, parse_release
from workbench.trace.model import Setup, Trace, TraceHeader
from workbench.util.input_limits import MAX_DAYS
from workbench.util.problems import BadInput, Problem
from workbench.util.text import suggest_choice, yaml_quoted

_Files = tuple[tuple[str, bytes], ...]
# The cache saves parsing a file twice. A forked child inherits it from its parent.
_read_scenario = lru_cache(maxsize=4)(steps.read_scenario)


class RunPlan:
    """A setup with its parsed scenario and the plugin kinds that it uses.

    An invalid scenario raises BadInput. An invalid Slurm configuration does not, because the run shows how
    slurmctld rejects it.
    """

    def __init__(self, setup: Setup) -> None:
        if setup.scenario not in setup.files:
            raise BadInput(f"The project has no scenario `{setup.scenario}`.", setup.name)
        try:
            parse_release(setup.slurm)
        except UnknownRelease as error:  # The setup is from a trace.
            raise BadInput(
                error.message, setup.name, fix="Install a newer version of the workbench."
            ) from None
        self.setup = setup
        self.scenario = _read_scenario(setup.scenario, setup.files[setup.scenario])
        self.has_default_steps = bool(self.scenario.always) and not (
            self.scenario.steps or self.scenario.actions
        )
        if self.has_default_steps:
            self.scenario = self._with_default_steps()
        self.copy_sources = self._copy_sources()
        self.generated_files = {*setup.generated_files, *(self.copy_sources.keys() - setup.files.keys())}
        self._check_steps()
        conf = read_conf(setup.files)
        self.accounting = InitialAccounting(setup.files, self.scenario, conf)
        self.cluster_name = conf.get("ClusterName", "cluster") if conf else "cluster"
        scripts = [script for files in self._file_versions() for script in configured_scripts(files)]
        used = {kind.declaration.kind for kind, _ in scripts}
        self.kinds = tuple(kind for kind in KINDS if kind.declaration.kind in used)
        for kind, file in scripts:
            kind.declaration.check_exists_in(setup.release, file)
        mounts = self.scenario.machine.mounts
        self.script_files = sorted(
            filter(None, {project_file_at(path, setup, mounts) for _, path in scripts})
        )

    @cached_property
    def script_problems(self) -> list[Problem]:
        """The findings about scripts that are not enabled or not rendered, and about unread links."""
        files = self.setup.files
        problems = [problem for file in self.script_files for problem in template_warnings(file, files)]
        if read_conf(files):
            problems += unused_script_problems(self.setup, self.kinds, self.script_files)
        return problems + unread_link_problems(self.setup, self.scenario.machine.mounts)

    def header(self, settled: bool) -> TraceHeader:
        declarations = tuple(kind.declaration.for_release(self.setup.release) for kind in self.kinds)
        return TraceHeader(
            self.setup, declarations, __version__, lua_release(self.setup.lua), settled=settled
        )

    def _with_default_steps(self) -> steps.Scenario:
        """Add default steps. Without any steps, every `always` rule would pass trivially."""
        # The steps for all hooks hold some jobs and make others fail, which would break a rule about `jobs`.
        reads_jobs = any(
            isinstance(rule, steps.EndState) and re.search(r"\bjobs\b", rule.end_state)
            for rule in self.scenario.always
        )
        files, for_all_hooks = self.setup.files, self.setup.steps_for_all_hooks and not reads_jobs
        extra_files = files_for_default_steps(files) if for_all_hooks else {}
        text = default_scenario(files | extra_files) if for_all_hooks else _simple_jobs_scenario(files)
        generated = _read_scenario(self.setup.scenario, text.encode())
        copies = (steps.CopyStep(steps.FilePair(name, name)) for name in extra_files if name.endswith(".lua"))
        line = self.scenario.always[0].line
        return structs.replace(
            self.scenario,
            user_entries=self.scenario.user_entries or generated.user_entries,
            steps=tuple(structs.replace(step, line=line) for step in (*copies, *generated.steps)),
        )

    def _copy_sources(self) -> Mapping[str, bytes]:
        """Return the files that a `copy` step can read.

        They include the files for generated steps, also in a scenario that was saved from such a run.
        """
        files = self.setup.files
        sources = {step.copy.source for step in self.scenario.steps if isinstance(step, steps.CopyStep)}
        return files if sources <= files.keys() else files | files_for_default_steps(files)

    def _file_versions(self) -> Iterator[Mapping[str, bytes]]:
        """Yield the project's files at the start, and after each `copy` step that is not of a script."""
        files = self.setup.files
        yield files
        for step in self.scenario.steps:
            if isinstance(step, steps.CopyStep) and not step.copy.target.endswith(".lua"):
                files = files | {step.copy.target: self.copy_sources[step.copy.source]}
                yield files

    def _check_steps(self) -> None:
        files, users = self.setup.files, UserDatabase(self.scenario.users)
        hooks = [hook.name for kind in KINDS for hook in kind.declaration.hooks]
        slept_s = 0.0
        for step in self.scenario.steps:
            slept_s += step.sleep if isinstance(step, steps.SleepStep) else 0
            match step:
                case steps.SleepStep() if slept_s > MAX_DAYS * 86_400:
                    message = f"The scenario would last more than {MAX_DAYS} days of simulated time."
                    fix = "Shorten its `sleep` steps. Their values are in seconds."
                case steps.CommandStep() if not users.find(step.user):
                    message = f"There is no user `{step.user}`."
                    fix = "Use alice, bob or root, or add one under `users`."
                case steps.CopyStep(copy=pair) if pair.source not in self.copy_sources:
                    message = f"The project has no file `{pair.source}`."
                    fix = suggest_choice(pair.source, files)
                case steps.CopyStep(copy=pair) if not is_project_path(pair.target):
                    message = f"`{pair.target}` is not a path inside the project."
                    fix = "Give a path relative to the project folder, such as `hres.lua`."
                case steps.ExpectCall(expect_call=call) if call.hook not in hooks:
                    message, fix = f"No plugin has a hook `{call.hook}`.", suggest_choice(call.hook, hooks)
                case _:
                    continue
            raise BadInput(message, self.setup.scenario, step.line, fix)


def is_project_path(path: str) -> bool:
    return path == normpath(path) and path.split("/")[0] not in ("", ".", "..") and path.isprintable()


def read_conf(files: Mapping[str, bytes]) -> SlurmConf | None:
    """Return the parsed slurm.conf, or None if slurmctld would reject it. It can raise InputTooLarge."""
    return _read_conf(tuple(files.items()))


@lru_cache(maxsize=4)
def _read_conf(files: _Files) -> SlurmConf | None:
    try:
        return read_slurm_conf(dict(files))
    except ConfigRejected:
        return None


def configured_scripts(files: Mapping[str, bytes]) -> list[tuple[PluginKind, str]]:
    """Return the scripts that the configuration loads or, if it is invalid, those with standard names."""
    return list(_configured_scripts(tuple(files.items())))


@lru_cache(maxsize=4)
def _configured_scripts(items: _Files) -> list[tuple[PluginKind, str]]:
    files = dict(items)
    if conf := _read_conf(items):
        with suppress(ConfigRejected):
            read_resources(files, conf)
            found = [(kind, normpath(path)) for kind in KINDS for path in kind.scripts(conf, files)]
            return [(kind, path.removeprefix(f"{PROJECT_ROOT}/")) for kind, path in found]
    return [(kind, kind.declaration.script) for kind in KINDS if kind.declaration.script in files]


def files_for_default_steps(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the generated files that let the steps of `default_scenario` reach more hooks."""
    conf, used = read_conf(files), [kind for kind, _ in configured_scripts(files)]
    generated: dict[str, bytes] = {}
    for kind in KINDS:
        if conf and kind in used and kind.files_for_steps:
            generated |= kind.files_for_steps(conf, files)
    return {} if generated.keys() & files.keys() else generated


def default_scenario(files: Mapping[str, bytes]) -> str:
    """Return the text of the generated scenario, which calls the hooks of the project's scripts."""
    conf, used = read_conf(files), [kind for kind, _ in configured_scripts(files)]
    kinds = sorted((kind for kind in KINDS if kind in used), key=lambda kind: kind.steps_order)
    with suppress(ConfigRejected):
        if conf and kinds:
            groups = dict.fromkeys(tuple(kind.default_steps(conf, files)) for kind in kinds)
            lines = (f"  - {step}\n" for group in groups for step in group)
            users = _users_for_default_steps(conf, files)
            return f"title: Jobs that call the hooks of each script\n{users}steps:\n{''.join(lines)}"
    return _simple_jobs_scenario(files)


def _users_for_default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> str:
    lists = "".join(
        f", {key}: [{', '.join(map(yaml_quoted, names))}]" for key, names in sample_user(conf, files).items()
    )
    return f"users:\n  alice: {{uid: 1000{lists}}}\n" if lists else ""


def _simple_jobs_scenario(files: Mapping[str, bytes]) -> str:
    options = []
    with suppress(ConfigRejected):
        if conf := read_conf(files):
            options = [
                f"--resources={resource.name}:1 "
                for resource in read_resources(files, conf)
                if resource.plugin
            ]
    lines = ["title: One job for each resource that has a script" if options else "title: One job", "steps:"]
    for option in options or [""]:
        command = f"sbatch {option}--wrap {shlex.quote('srun sleep 5')}"
        lines += [f"  - run: {yaml_quoted(command)}", "    exit: any"]
    return "\n".join([*lines, ""])


def new_analyser(header: TraceHeader) -> Analyser:
    used = {declaration.kind for declaration in header.declarations}
    return Analyser(
        header, {kind.declaration.kind: kind.rules for kind in KINDS if kind.declaration.kind in used}
    )


def analyse_trace(trace: Trace) -> list[Problem]:
    analyser = new_analyser(trace.header)
    analyser.feed(trace.events)
    return analyser.problems()
