"""Finding rules that apply only to job_submit/lua."""

import re
from collections import Counter
from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers, problem_at
from workbench.findings.rule import EventRule, RuleSet
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.findings.source.syntax import ancestors
from workbench.plugins.common.gpu_request_rule import tres_per_task_taken_for_gpus
from workbench.plugins.common.request_rules import (
    leaking_globals,
    leaking_locals,
    missing_gres_prefix,
    unchecked_nil,
)
from workbench.plugins.job_submit.hooks import MODIFY, SUBMIT
from workbench.plugins.job_submit.memory_rules import (
    default_memory_replaces_request,
    memory_per_cpu_taken_for_unset,
)
from workbench.plugins.job_submit.update_rules import fields_missing_in_update, updates_rejected_without_field
from workbench.slurm.releases import Behaviour
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId


class _AcceptedRequestRule(EventRule):
    """Follows accepted requests, to find those that never become a job or whose user sees a timeout."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._waiting: dict[int | None, CallSummary] = {}  # Keyed by command id.
        self._timed_out: set[int | None] = set()
        self._without_job: Counter[int] = Counter()  # Counts accepted requests without a job, by Lua state.

    def handlers(self) -> Handlers:
        return {
            ev.CallStarted: self._call_started,
            ev.RequestReviewed: self._reviewed,
            ev.JobSubmitted: self._submitted,
            ev.CommandEnded: self._command_ended,
        }

    def _call_started(self, event: ev.CallStarted) -> None:
        if event.hook == SUBMIT.name and (call := self.context.call(event.call)):
            self._waiting[event.command] = call

    def _reviewed(self, event: ev.RequestReviewed) -> None:
        call = self._waiting.get(event.command)
        if call and call.id == event.call and not event.accepted:
            del self._waiting[event.command]
            self._check_counters(call, event.place)

    def _command_ended(self, event: ev.CommandEnded) -> None:
        if "Socket timed out" in event.stderr:
            self._timed_out.add(event.command)
        elif call := self._waiting.pop(event.command, None):
            self._without_job[call.state.state] += 1

    def _submitted(self, event: ev.JobSubmitted) -> None:
        call = self._waiting.pop(event.command, None)
        if call and event.command in self._timed_out:
            message = (
                "The command timed out after MessageTimeout and reported a failure, but Slurm still "
                f"created job {event.job} when the script returned. A user who tries again will have two "
                "jobs."
            )
            fix = "Make the hook fast, for example by reading a file that another process keeps up to date."
            problem = problem_at(call, RuleId.CONTROLLER_STALL, message, fix, call.slowest_place)
            self.context.report(problem, about="job created after a timeout")

    def _check_counters(self, call: CallSummary, rejection: ev.Place | None) -> None:
        script, without_job = self.context.script(call.state.state), self._without_job[call.state.state]
        if not (script and without_job and rejection):
            return
        for name, site in _counter_updates(script):
            if _causes_rejection(script, name, rejection):
                message = (
                    f"`{name}` also counts {without_job} request(s) that never became a job, so line "
                    f"{rejection.line} rejected a later request. Slurm also calls the script for "
                    "`--test-only`, and for requests that it rejects afterwards."
                )
                fix = "Count the jobs in `slurm.jobs` instead."
                self.context.report_at(call, RuleId.GLOBAL_LEAK, message, fix, ev.Place(site.file, site.line))


def _counter_updates(script: ScriptFacts) -> Iterator[tuple[str, SourceSite]]:
    """Yield the name and site of each counter or list that the submit hook updates and that outlives it."""
    sites = [use.site for use in script.variable_uses if use.writes and use.hook == SUBMIT.name]
    sites += [
        access.site
        for access in script.accesses
        if access.hook == SUBMIT.name and access.written and access.base.library == "_G"
    ]
    for site in dict.fromkeys(sites):
        statement = next(
            (node for node in ancestors(site.node) if node.type == "assignment_statement"), site.node
        )
        name = re.match(r"(?:table\.insert\s*\(\s*)?(\w+)", site.text)
        if name and re.search(r"[+-]|table\.insert", syntax.text(statement)):
            yield name[1], site


def _causes_rejection(script: ScriptFacts, name: str, rejection: ev.Place) -> bool:
    """Return whether the rejecting line depends on a test of the variable, or of a local derived from it."""
    source = script.sources.get(rejection.file, b"").decode(errors="replace")
    names = [name, *re.findall(rf"local\s+(\w+)\s*=(?=[^\n]*\b{name}\b)", source)]
    returns = (
        fact.site
        for fact in script.returns
        if (fact.site.file, fact.site.line) == (rejection.file, rejection.line)
    )
    tests = (node.child_by_field_name("condition") for site in returns for node in ancestors(site.node))
    return any(test and syntax.mentions(test, word) for test in tests for word in names)


def _map_used_as_list(script: ScriptFacts) -> Iterator[Problem]:
    """Find `ipairs` and `#` applied to tables that look like lists but have string keys."""
    listings = [(call.site, call.args[0]) for call in script.calls if call.name == "ipairs" and call.args]
    listings += [(use.site, use.operand) for use in script.operations if use.operator == "#"]
    for site, table in listings:
        name = table.path or table.library
        if name in ("part_list", "slurm.jobs", "slurm.reservations"):
            message = f"The keys of `{name}` are strings, so `ipairs` and `#` find nothing in it."
            yield site.problem(RuleId.PROXY_LISTED, message, f"Iterate over it with `pairs({name})`.")


def _flag_used_as_boolean(script: ScriptFacts) -> Iterator[Problem]:
    uses = [use for use in script.operations if use.operand.path.endswith(".flag_default")]
    if all(use.operator == "if" or isinstance(use.other.constant, bool) for use in uses):
        for use in uses:
            message = "`flag_default` is 0 or 1, and Lua treats both as true."
            yield use.site.problem(RuleId.VALUE_REFUSED, message, "Test `flag_default == 1`.")


def _sleep_in_hook(script: ScriptFacts) -> Iterator[Problem]:
    for call in script.calls:
        command = call.args[0].text if call.args and call.name in ("os.execute", "io.popen") else None
        if command and command.rstrip().endswith("&"):
            continue  # The hook does not wait for a command in the background.
        if call.hook and re.search(r"(^|[;&|]\s*)(/\S*/)?sleep\s+[1-9][\d.]*\s*($|;|&&)", command or ""):
            message = (
                f"This line sleeps while {call.hook} holds the controller's locks. By default, sbatch times "
                "out after 10 s."
            )
            yield call.site.problem(
                RuleId.CONTROLLER_STALL, message, "Accept or reject the request without waiting.", "warning"
            )


def _nil_assigned(script: ScriptFacts) -> Iterator[Problem]:
    for access in script.accesses:
        field = access.base.field if access.base.path == "job_desc" else None
        target = next((inner for inner in field.fields if inner.name == access.key), None) if field else None
        if target and target.writable and access.written and access.written.type == "nil":
            statement = syntax.enclosing_statement(access.site.node)
            is_guarded = any(node.child_by_field_name("condition") for node in ancestors(statement))
            if is_guarded and not syntax.mentions(statement, "nil"):
                continue  # The line assigns a variable, and a test may skip it while that is nil.
            empty = '`""`' if "string" in target.type else f"`slurm.{target.unset}`" if target.unset else "0"
            message = f"Assigning nil to `job_desc.{target.name}` raises an error. "
            message += script.hook(SUBMIT.name).on_error
            yield access.site.problem(
                RuleId.LUA_ERROR, message, f"To clear the field, assign {empty.replace('slurm.0', '0')}."
            )


def _crashing_reads(script: ScriptFacts) -> Iterator[Problem]:
    behaviour = Behaviour.ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION
    reads = [access for access in script.accesses if access.base.path == "job_desc" and not access.written]
    is_guarded = any(use.operand.path == "job_desc.default_qos" for use in script.operations)
    if script.declaration.release.has(behaviour) and not is_guarded:
        for read in reads:
            if read.key in behaviour.value.names:
                message = f"Slurm {script.declaration.release} has a bug. {behaviour.value.after}"
                yield read.site.problem(RuleId.PROCESS_DIED, message, behaviour.value.fix, "warning")


def _discarded_messages(script: ScriptFacts) -> Iterator[Problem]:
    behaviour = Behaviour.MODIFY_MESSAGES_REACH_USER
    messages = [call for call in script.calls if call.name in ("slurm.log_user", "slurm.user_msg")]
    in_submit = {call.site for call in messages if call.hook == SUBMIT.name}
    for call in () if script.declaration.release.has(behaviour) else messages:
        if call.hook == MODIFY.name and call.site not in in_submit:
            message = behaviour.value.before_with_release
            yield call.site.problem(RuleId.RESULT_IGNORED, message, behaviour.value.fix, "warning")


RULES = RuleSet(
    events=(_AcceptedRequestRule,),
    source=(
        missing_gres_prefix,
        tres_per_task_taken_for_gpus,
        fields_missing_in_update,
        updates_rejected_without_field,
        memory_per_cpu_taken_for_unset,
        default_memory_replaces_request,
        leaking_locals,
        _map_used_as_list,
        _flag_used_as_boolean,
        _crashing_reads,
        _discarded_messages,
    ),
    lint_only=(unchecked_nil, leaking_globals, _sleep_in_hook, _nil_assigned),
)
