"""Finding rules that apply only to jobcomp/lua."""

from collections.abc import Iterator

from workbench.findings.rule import RuleSet
from workbench.findings.source.facts import ScriptFacts
from workbench.plugins.common.request_rules import (
    leaking_globals,
    leaking_locals,
    missing_gres_prefix,
    unchecked_nil,
)
from workbench.util.problems import Problem, RuleId

_ENDED_STATES = range(3, 9)


def _state_with_flags(script: ScriptFacts) -> Iterator[Problem]:
    uses = [use for use in script.operations if use.operand.path == "job_rec.job_state"]
    if any(use.operator not in ("==", "~=") or use.other.constant not in _ENDED_STATES for use in uses):
        return  # The script appears to handle the flags.
    for use in uses:
        message = (
            "`job_state` still includes the COMPLETING flag if the job ran, so a completed job has 32771, "
            "not 3."
        )
        yield use.site.problem(RuleId.WRONG_PARAMETERS, message, "Compare `job_rec.job_state % 256` instead.")


RULES = RuleSet(
    source=(_state_with_flags, missing_gres_prefix, leaking_locals),
    lint_only=(unchecked_nil, leaking_globals),
)
