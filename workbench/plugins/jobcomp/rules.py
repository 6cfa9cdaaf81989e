"""Traps that only jobcomp/lua has."""

from collections.abc import Iterator

from workbench.findings.rule import Rules
from workbench.findings.source.facts import Script
from workbench.plugins.request_rules import gres_prefix, leaking_globals, leaking_locals, unchecked_nil
from workbench.trace.problems import Problem, RuleId

_ENDED_STATES = range(3, 9)


def _state_with_flags(script: Script) -> Iterator[Problem]:
    uses = [use for use in script.operations if use.operand.path == "job_rec.job_state"]
    if any(use.operator not in ("==", "~=") or use.other.constant not in _ENDED_STATES for use in uses):
        return  # It knows about the flags.
    for use in uses:
        message = "`job_state` still has the COMPLETING flag if the job ran: completed is 32771, not 3."
        yield use.site.problem(RuleId.WRONG_PARAMETERS, message, "Compare `job_rec.job_state % 256`.")


RULES = Rules(
    source=(_state_with_flags, gres_prefix, leaking_locals), lint_only=(unchecked_nil, leaking_globals)
)
