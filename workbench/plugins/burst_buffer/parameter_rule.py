"""The rule for hook parameters whose names show that the script expects other arguments than it gets.

Almost all arguments of these hooks are strings, so a wrong order raises no error.
"""

import re
from collections.abc import Iterator

from workbench.findings.rule import join_sentences
from workbench.findings.rules.hooks import parameter_mismatch, parameter_problem
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts
from workbench.slurm.declarations import Hook
from workbench.slurm.releases import availability
from workbench.util.problems import Problem

# Patterns for the names that scripts give to each argument, in lower case and without underscores.
_USUAL_NAMES = {
    "job_id": r"(slurm)?j(ob)?id",
    "job_script": r"(job|batch)?script(file|path|name)?",
    "uid": r"(job|user|owner|caller)?uid|(user|owner|caller)(id)?",
    "gid": r"(job|user|group|owner|caller)?gid|group(id)?",
    "job_info": r"(job)?info",
    "pool": r"(bb)?pool(name|id)?",
    "bb_size": r"(bb|buffer)?(size|capacity)",
    "hurry": r"(is|in)?hurry",
    "path_file": r"(paths?|env)file",
    "...": r"(arg|param|opt|word)[a-z]*\d*|(sub)?(cmd|command)|action|verb|query|request",
}


def _meaning(parameter: str) -> str | None:
    name = parameter.lower().replace("_", "")
    return next((meaning for meaning, names in _USUAL_NAMES.items() if re.fullmatch(names, name)), None)


def _is_compared_with_word(script: ScriptFacts, hook: Hook, argument: str) -> bool:
    return any(
        (use.hook, use.operand.path) == (hook.name, argument) and (use.other.text or "")[:1].isalpha()
        for use in script.operations
        if use.operator in ("==", "~=")
    )


def _describe_mismatch(script: ScriptFacts, hook: Hook, position: int, parameter: str) -> str:
    passed = [param.name for param in hook.params]
    meaning, received = _meaning(parameter), passed[min(position, len(passed) - 1)]
    if received == "...":
        releases = availability(hook.name, meaning) if meaning and meaning not in passed else ""
        return releases and f"As a result, `{parameter}` receives one of the other arguments. {releases}"
    consequence = f"As a result, `{parameter}` receives `{received}`."
    if "..." in passed:
        # The words of the user's command were the first arguments in older releases.
        expects_word = meaning not in (None, "uid", "gid") or _is_compared_with_word(script, hook, received)
        # Names such as `arg1` and `arg2` before `...` are only placeholders for the newer arguments.
        if expects_word and script.hooks[hook.name].parameters[len(passed) - 1 :] != ["..."]:
            fits = (f"These parameters fit Slurm before {change.release}." for change in hook.changes)
            return join_sentences(consequence, *fits)
    return consequence if meaning not in (None, "...", received) else ""


def parameters_under_other_names(script: ScriptFacts) -> Iterator[Problem]:
    for name, function in script.hooks.items():
        hook, body = script.hook(name), function.node.child_by_field_name("body")
        is_shared = sum(other.node == function.node for other in script.hooks.values()) > 1
        if body is None or is_shared or not hook.params or parameter_mismatch(script, name):
            continue
        declared = function.parameters[: None if hook.params[-1].name == "..." else len(hook.params)]
        mismatches = (
            _describe_mismatch(script, hook, position, parameter)
            for position, parameter in enumerate(declared)
            if parameter != "..." and syntax.mentions(body, parameter)
        )
        if consequence := next(filter(None, mismatches), ""):
            yield parameter_problem(script, name, consequence)
