"""Finding rules for scripts that rely on `job.user_name` in the hooks where slurmctld leaves it nil."""

from collections.abc import Iterator

from tree_sitter import Node

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext
from workbench.findings.rule import CallRule
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.plugins.hres.hooks import ASYNC_PRERUN, CONTROLLER_EPILOG, PRERUN, REVOKE
from workbench.slurm.declarations import Hook
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId, Severity

_PATH = "job.user_name"
_BEFORE_LAUNCH = (PRERUN, ASYNC_PRERUN, REVOKE)
_FIX = "Use `job.user_id` instead, or provide a default with `job.user_name or ...`."


def _enclosing_default(node: Node) -> Node | None:
    """Return the `or` expression that replaces this value if it is nil, if there is one."""
    while parent := node.parent:
        if parent.type == "binary_expression":
            operator = syntax.child_field(parent, "operator").type
            if operator == "or" and syntax.child_field(parent, "left") == node:
                return parent
            if operator not in ("and", "or"):
                return None
        elif parent.type != "parenthesized_expression":
            return None
        node = parent
    return None


def _unchecked_reads(script: ScriptFacts, hook: Hook) -> list[SourceSite]:
    """Return the places where a hook reads the name without a default, unless the hook tests it for nil."""
    accesses = [
        access
        for access in script.accesses
        if access.hook == hook.name and f"{access.base.path}.{access.key}" == _PATH
    ]
    # `job.user_name or "unknown"` protects only that one read. Any other test may protect the whole hook.
    defaults = {
        _enclosing_default(access.site.node)
        for access in accesses
        if (parent := access.site.node.parent) and parent.type == "binary_expression"
    }
    is_tested = any(
        use.hook == hook.name
        and use.operand.path == _PATH
        and use.site.node not in defaults
        and (use.operator == "if" or use.other.type == "nil")
        for use in script.operations
    ) or any(
        call.hook == hook.name and call.name == "type" and call.args and call.args[0].path == _PATH
        for call in script.calls
    )
    if is_tested or any(access.written for access in accesses):
        return []
    return [access.site for access in accesses if not _enclosing_default(access.site.node)]


def _reads_before_launch(script: ScriptFacts) -> dict[SourceSite, Hook]:
    return {site: hook for hook in reversed(_BEFORE_LAUNCH) for site in _unchecked_reads(script, hook)}


def user_name_before_launch(script: ScriptFacts) -> Iterator[Problem]:
    for site, hook in _reads_before_launch(script).items():
        message = (
            f"`{_PATH}` is nil in {hook.name}, because slurmctld has not looked up the owner's name yet. "
            "The hooks on the nodes do get the name."
        )
        yield site.problem(RuleId.UNKNOWN_NAME, message, _FIX)


def user_name_in_epilog(script: ScriptFacts, severity: Severity = "note") -> Iterator[Problem]:
    """Report the reads in the controller epilog. Lint gives a note, because it does not know slurm.conf."""
    already_reported = _reads_before_launch(script)
    message = (
        f"`{_PATH}` is nil in {CONTROLLER_EPILOG.name}, unless slurm.conf has `PrologFlags=Alloc` or a flag "
        "that implies it, and the job was launched on its nodes."
    )
    for site in _unchecked_reads(script, CONTROLLER_EPILOG):
        if site not in already_reported:
            yield site.problem(RuleId.UNKNOWN_NAME, message, _FIX, severity)


class EpilogUserNameRule(CallRule):
    """Reports a controller epilog that relies on the owner's name, if it was called without one."""

    kind = "hres"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._checked_states: set[int] = set()

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        state = call.state.state
        if call.hook.name != CONTROLLER_EPILOG.name or state in self._checked_states:
            return
        job = next((argument for argument in call.arguments if argument.name == "job"), None)
        script = self.context.script(state)
        if script and job and all(field.name != "user_name" for field in job.fields):
            self._checked_states.add(state)
            for problem in user_name_in_epilog(script, "error"):
                self.context.report(problem)
