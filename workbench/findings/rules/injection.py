"""Text that the job's owner chose, where a shell or a format acts on it."""

import re
from collections.abc import Iterator

from workbench.findings.source import patterns, syntax
from workbench.findings.source.facts import LibraryCall, ScriptFacts
from workbench.findings.source.values import Taint
from workbench.util.problems import Problem, RuleId

# Slurm overwrites these variables of a task, whatever its owner exported.
_SET_BY_SLURM = (
    r"env\.(SLURM_(JOB_?|STEP_?|PROC|LOCAL|NODE|JOB_U|JOB_G)ID|SLURM_JOB_NODELIST|SLURMD_NODENAME)"
)
_QUOTE = r""""'" .. text:gsub("'", [['\'']]) .. "'" """.strip()


def _is_vetted(script: ScriptFacts, hook: str, taint: Taint) -> bool:
    """A check counts if this hook makes it, or one that can refuse the job when it is submitted."""
    if re.fullmatch(_SET_BY_SLURM, taint.path):
        return True
    gates = [gate.name for gate in script.declaration.hooks if gate.family == "submit"]
    for checker, key in script.sanitized:
        is_entry = taint.key != "*key" and "args" in taint.path
        if checker in (hook, *gates) and (key == taint.key or (is_entry and "*" in (key, taint.key))):
            return True
    return False


def _unchecked(script: ScriptFacts, call: LibraryCall) -> str:
    """The first of the user's texts in the call's first argument."""
    taints = sorted(call.args[0].taints) if call.args else []
    return next((taint.path for taint in taints if not _is_vetted(script, call.hook, taint)), "")


def _is_log_call(call: LibraryCall) -> bool:
    return call.name.startswith("slurm.log_")


def shell_injection(script: ScriptFacts) -> Iterator[Problem]:
    reported = set()
    for call in script.calls:
        path = _unchecked(script, call) if call.name in ("os.execute", "io.popen") else ""
        if not path or call.origin in reported:
            continue
        reported.add(call.origin)
        way = f"`{call.name}`" if call.origin == call.site else f"`{call.name}` on line {call.site.line}"
        who = f" in {script.hook(call.hook).runs_in}" if call.hook else ""
        message = (
            f"The job's owner chooses `{path}`, and it reaches {way} unescaped. "
            f"A value like $(id) would run{who}."
        )
        fix = (
            f"Quote it with `{_QUOTE}`, or check it against a strict pattern. "
            "Bare quotes and %q are not enough."
        )
        yield call.origin.problem(RuleId.SHELL_INJECTION, message, fix)


def format_strings(script: ScriptFacts) -> Iterator[Problem]:
    for call in script.calls:
        is_format = _is_log_call(call) or call.name == "string.format"
        if is_format and (path := _unchecked(script, call)):
            message = (
                f"The job's owner chooses `{path}`, and it is part of the format of `{call.name}`. "
                "A % in it raises an error."
            )
            fix = f'Give the text as an argument: `{call.name}("%s", text)`.'
            yield call.origin.problem(RuleId.FORMAT_STRING, message, fix)


def missing_format_arguments(script: ScriptFacts) -> Iterator[Problem]:
    for call in script.calls:
        written = syntax.named_children(syntax.child_field(call.site.node, "arguments"))
        if not (_is_log_call(call) and written and written[0].type == "string"):
            continue
        wanted = len(patterns.format_conversions(syntax.string_value(written[0])))
        if wanted >= len(written) and written[-1].type not in ("function_call", "vararg_expression"):
            message = (
                f"This format takes {wanted} value(s) and gets {len(written) - 1}, so `{call.name}` raises."
            )
            yield call.site.problem(
                RuleId.LUA_ERROR, message, "Pass a value for each % item; write a literal % as %%."
            )
