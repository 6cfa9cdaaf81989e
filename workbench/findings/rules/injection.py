"""Rules for text that the job's owner controls and that reaches a shell command or a format string."""

import re
from collections.abc import Iterator

from workbench.findings.source import patterns, syntax
from workbench.findings.source.facts import LibraryCall, ScriptFacts
from workbench.findings.source.values import Taint, canonical_path
from workbench.util.problems import Problem, RuleId
from workbench.util.text import counted

# Slurm overwrites these variables of a task, whatever its owner exported.
_SET_BY_SLURM = (
    r"env\.(SLURM_(JOB_?|STEP_?|PROC|LOCAL|NODE|JOB_U|JOB_G)ID|SLURM_JOB_NODELIST|SLURMD_NODENAME)"
)
_QUOTING_IDIOM = r""""'" .. text:gsub("'", [['\'']]) .. "'" """.strip()


def _is_sanitized(script: ScriptFacts, hook: str, taint: Taint) -> bool:
    """Return whether this hook checks the text, or a hook that can reject the job at submission does."""
    if re.fullmatch(_SET_BY_SLURM, taint.path):
        return True
    submit_hooks = [candidate.name for candidate in script.declaration.hooks if candidate.family == "submit"]
    for checker, key in script.sanitized:
        is_entry = taint.key != "*key" and "args" in taint.path
        if checker in (hook, *submit_hooks) and (
            key == canonical_path(taint.key) or (is_entry and "*" in (key, taint.key))
        ):
            return True
    return False


def _first_unsanitized_path(script: ScriptFacts, call: LibraryCall) -> str:
    """Return the path of the first unchecked user text in the call's first argument, or ""."""
    taints = sorted(call.args[0].taints) if call.args else []
    return next((taint.path for taint in taints if not _is_sanitized(script, call.hook, taint)), "")


def _is_log_call(call: LibraryCall) -> bool:
    return call.name.startswith("slurm.log_")


def shell_injection(script: ScriptFacts) -> Iterator[Problem]:
    reported = set()
    for call in script.calls:
        path = _first_unsanitized_path(script, call) if call.name in ("os.execute", "io.popen") else ""
        if not path or call.origin in reported:
            continue
        reported.add(call.origin)
        sink = f"`{call.name}`" if call.origin == call.site else f"`{call.name}` on line {call.site.line}"
        where = f" in {script.hook(call.hook).runs_in}" if call.hook else ""
        message = (
            f"The job's owner controls `{path}`, and it reaches {sink} without being escaped. "
            f"A value such as $(id) would run as a command{where}."
        )
        fix = (
            f"Quote it with `{_QUOTING_IDIOM}`, or check it against a strict pattern. "
            "Adding quotes without escaping, or using %q, is not enough."
        )
        yield call.origin.problem(RuleId.SHELL_INJECTION, message, fix)


def format_strings(script: ScriptFacts) -> Iterator[Problem]:
    reported = set()
    for call in script.calls:
        is_format = _is_log_call(call) or call.name == "string.format"
        if is_format and call.origin not in reported and (path := _first_unsanitized_path(script, call)):
            reported.add(call.origin)
            message = (
                f"The job's owner controls `{path}`, and it is part of the format string of `{call.name}`. "
                "A % in that text can raise a Lua error."
            )
            fix = f'Pass the text as an argument: `{call.name}("%s", text)`.'
            yield call.origin.problem(RuleId.FORMAT_STRING, message, fix)


def missing_format_arguments(script: ScriptFacts) -> Iterator[Problem]:
    for call in script.calls:
        written = syntax.named_children(syntax.child_field(call.site.node, "arguments"))
        if not (_is_log_call(call) and written and written[0].type == "string"):
            continue
        needed = len(patterns.format_conversions(syntax.string_value(written[0])))
        if needed >= len(written) and written[-1].type not in ("function_call", "vararg_expression"):
            message = (
                f"`{call.name}` raises an error, because its format string needs "
                f"{counted(needed, 'value')} and gets {len(written) - 1}."
            )
            yield call.site.problem(
                RuleId.LUA_ERROR, message, "Pass a value for each % placeholder, and write a literal % as %%."
            )
