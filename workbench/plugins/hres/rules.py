"""Finding rules that apply only to hres/lua."""

import re
from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers, problem_at
from workbench.findings.rule import CallRule, RuleSet, join_sentences
from workbench.findings.rules.delays import describe_slowest_command
from workbench.findings.rules.process_death import PANIC_FIX, raising_index
from workbench.findings.source import syntax
from workbench.findings.source.facts import HookReturn, ScriptFacts, TableAccess
from workbench.findings.source.values import NIL
from workbench.plugins.hres.hooks import DESTROY, SLOW_MAINTENANCE_WARNING
from workbench.plugins.hres.user_name_rules import (
    EpilogUserNameRule,
    user_name_before_launch,
    user_name_in_epilog,
)
from workbench.slurm.codes import code_name, code_text
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_MAINTENANCE = "hres_maintenance"
_DISABLE, _DOWN = 7501, 7502
_FLAGS = ("disable_layer", "down")
_SIDE_EFFECTS = ("os.execute", "os.remove", "os.rename", "io.popen", "io.file.write", "posix.", "socket.")
_RANK_VARIABLES = ("SLURM_PROCID", "SLURM_LOCALID")


class _ResultCodeRule(CallRule):
    """Reports return codes that do not have the effect that they suggest, and slow maintenance calls."""

    kind = "hres"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._disabled: set[tuple[str, str]] = set()
        self._last_maintenance: CallSummary | None = None
        # A maintenance call that returned a "disable" code, and its end time. A layer may still be disabled.
        self._unconfirmed: tuple[CallSummary, int] | None = None

    def handlers(self) -> Handlers:
        return {**super().handlers(), ev.LayerChanged: self._layer_changed, ev.Logged: self._logged}

    def _layer_changed(self, event: ev.LayerChanged) -> None:
        if not event.disabled:
            self._disabled.discard((event.resource, event.layer))
            return
        self._disabled.add((event.resource, event.layer))
        if self._unconfirmed and (self._unconfirmed[0].state.resource, self._unconfirmed[1]) == (
            event.resource,
            event.time_us,
        ):
            self._unconfirmed = None

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        name = call.hook.name
        if name == _MAINTENANCE:
            for problem in self.provisional_problems():
                self.context.report(problem)
            any_disabled = any(resource == call.state.resource for resource, _ in self._disabled)
            self._last_maintenance = call
            self._unconfirmed = (
                (call, event.time_us) if event.rc in (_DISABLE, _DOWN) and not any_disabled else None
            )
        elif event.rc in (_DISABLE, _DOWN) and name != "hres_create_context":
            message = (
                f"{code_name(event.rc)} does not disable any layer when {name} returns it. Slurm treats it "
                "like any other failure."
            )
            fix = "Set `disable_layer` or `down` in hres_maintenance."
            self.context.report_at(
                call,
                RuleId.RESULT_IGNORED,
                join_sentences(message, call.hook.on_failure),
                fix,
                severity="warning",
            )
        elif event.rc == 1 and not event.failure:
            message = f'{name} returned 1, which Slurm treats as the error "{code_text(1)}", not as true.'
            fix = "Return `slurm.SUCCESS` for success, or `slurm.ERROR` for a failure."
            self.context.report_at(
                call, RuleId.BARE_CODE, join_sentences(message, call.hook.on_failure), fix, severity="note"
            )

    def provisional_problems(self) -> Iterator[Problem]:
        if self._unconfirmed:
            call = self._unconfirmed[0]
            message = (
                f"{_MAINTENANCE} returned {code_name(call.rc)}, but Slurm only logs that code. Every layer "
                "stays in use."
            )
            flag = "down" if call.rc == _DOWN else "disable_layer"
            yield problem_at(
                call, RuleId.RESULT_IGNORED, message, f"Set `layers[i].{flag} = true` on each affected layer."
            )

    def _logged(self, event: ev.Logged) -> None:
        call = self._last_maintenance
        if call and event.call is None and SLOW_MAINTENANCE_WARNING in event.text:
            message = join_sentences(
                f"{_MAINTENANCE} took longer than its maintenance_timeout.",
                describe_slowest_command(call),
                "Slurm only logs this at the verbose level, and the maintenance of all other resources has "
                "to wait.",
            )
            fix = "Make the hook faster, or increase maintenance_timeout in resources.yaml."
            self.context.report_at(call, RuleId.TIMEOUT, message, fix, call.slowest_place, "warning")


def _flag_accesses(script: ScriptFacts) -> list[TableAccess]:
    return [
        access
        for access in script.accesses
        if access.hook == _MAINTENANCE and access.base.path == "layers[i]" and access.key in _FLAGS
    ]


def _may_clear(write: TableAccess) -> bool:
    """Return whether an assignment may store nil or false. In `if bad then x = bad end`, it cannot."""
    assert write.written
    source = syntax.code(syntax.named_children(syntax.enclosing_statement(write.site.node))[-1])
    conditions = (node.child_by_field_name("condition") for node in syntax.ancestors(write.site.node))
    return not write.written.constant and source not in map(syntax.code, conditions)


def _reads_both_flags(read: TableAccess) -> bool:
    parent = read.site.node.parent
    return syntax.operator(parent) == "or" and "disable_layer" in syntax.code(parent)


def _layer_flag_mistakes(script: ScriptFacts) -> Iterator[Problem]:
    """Find mistakes in how the maintenance hook reads and writes the `disable_layer` and `down` flags."""
    accesses = _flag_accesses(script)
    sets_disable = any(access.written and access.key == "disable_layer" for access in script.accesses)
    has_set_down = False
    for access in accesses:
        value = access.written
        if value and value.type in ("number", "string") and value.constant in (0, "0", "false", "no", ""):
            message = (
                f"This sets `{access.key}` to a {value.type}, which disables the layer. Slurm treats every "
                "value except nil and false as true."
            )
            yield access.site.problem(RuleId.VALUE_REFUSED, message, "Assign `false` instead.")
        elif value and access.key == "down" and _may_clear(access) and not sets_disable:
            message = (
                "Clearing `down` does not enable the layer again. Slurm turns `down` into `disable_layer`, "
                "which stays set."
            )
            fix = "Set `disable_layer = false` when the layer is healthy again."
            yield access.site.problem(RuleId.WRITE_DROPPED, message, fix, "warning")
        elif not value and access.key == "down" and not has_set_down and not _reads_both_flags(access):
            message = (
                "`down` is always nil when the hook starts. A layer that was marked as down has "
                "`disable_layer` set instead."
            )
            yield access.site.problem(RuleId.UNKNOWN_NAME, message, "Read `disable_layer` instead.")
        has_set_down |= bool(value) and access.key == "down"
    if any(access.written for access in accesses):
        for call in script.calls:
            reorders = call.name in ("table.sort", "table.remove") and call.hook == _MAINTENANCE
            if reorders and call.args and call.args[0].path == "layers":
                message = (
                    f"After `{call.name}`, the flags apply to the wrong layers, because Slurm identifies "
                    "the items of `layers` by position."
                )
                yield call.site.problem(RuleId.WRITE_DROPPED, message, "Reorder a copy of the list instead.")


def _down_without_flag(script: ScriptFacts) -> Iterator[Problem]:
    if any(access.key == "down" for access in script.accesses) or script.may_define_unknown_globals:
        return
    for fact in script.returns:
        code = fact.values[0].library if fact.values else ""
        if fact.hook == _MAINTENANCE and code == f"slurm.{code_name(_DOWN)}":
            message = f"Slurm only logs {code_name(_DOWN)} from {_MAINTENANCE}, and does not requeue any job."
            yield fact.site.problem(
                RuleId.RESULT_IGNORED, message, "Set `layers[i].down = true` on each affected layer."
            )


def _may_be_payload(fact: HookReturn) -> bool:
    """A constant text, or one that starts with a word and a space, is most likely a status message."""
    value = [*fact.values, NIL][1]
    is_message = re.match(r"""(string \. format \( )?["'][A-Za-z]+:? """, syntax.code(fact.nodes[1]))
    return value.type != "nil" and value.text is None and not is_message


def _payload_from_another_hook(script: ScriptFacts) -> Iterator[Problem]:
    shared = {fact.site for fact in script.returns if "payload" in script.hook(fact.hook).results}
    for fact in script.returns:
        is_success = len(fact.nodes) > 1 and fact.values[0].library == "slurm.SUCCESS"
        if is_success and _may_be_payload(fact) and fact.site not in shared:
            message = (
                f"Slurm ignores the second result of {fact.hook}. Only the prerun and the async prerun can "
                "return a payload."
            )
            fix = "Return the value from a prerun, or write it to a file."
            yield fact.site.problem(RuleId.PAYLOAD_DROPPED, message, fix, "warning")


def _rank_from_environment(script: ScriptFacts) -> Iterator[Problem]:
    reads = [
        access for access in script.accesses if access.base.path == "env" and access.key in _RANK_VARIABLES
    ]
    shared = {read.site for read in reads if read.hook != "hres_node_task_prolog"}
    for read in reads:
        is_fallback = re.fullmatch(r"\w+ or env .*", syntax.code(read.site.node.parent))
        if read.site not in shared and not read.written and not is_fallback:
            message = (
                f"hres_node_task_prolog runs before Slurm sets {read.key}, so the variable is nil or has "
                "another task's value."
            )
            yield read.site.problem(
                RuleId.ENV_MISUSE, message, "Use the parameter `global_tid` or `node_tid` instead.", "warning"
            )


def _work_in_destroy(script: ScriptFacts) -> Iterator[Problem]:
    work = (
        call for call in script.calls if call.hook == DESTROY.name and call.name.startswith(_SIDE_EFFECTS)
    )
    if call := next(work, None):
        message = (
            f"Do not rely on {DESTROY.name} to run `{call.site.text}`. Slurm never calls this hook after a "
            "crash or a script reload, and it may not call it at a shutdown or a reconfigure either."
        )
        fix = "Make hres_create_context clean up whatever an earlier slurmctld has left behind."
        yield call.site.problem(RuleId.UNRELIABLE_HOOK, message, fix, "note")


def _guard_on_a_layer(script: ScriptFacts) -> Iterator[Problem]:
    if any(access.written and access.key == "down" for access in script.accesses):
        return
    for call in script.calls:
        is_layer = call.hook == _MAINTENANCE and call.args and call.args[0].path == "layers[i]"
        if is_layer and (site := raising_index(script, call)):
            message = (
                f"This metatable raises an error when Slurm reads the layer's `down` field after "
                f"{_MAINTENANCE}. Slurm does that outside any protected call, so slurmctld aborts."
            )
            yield site.problem(RuleId.PROCESS_DIED, message, PANIC_FIX, "warning")


RULES = RuleSet(
    events=(
        EpilogUserNameRule,
        _ResultCodeRule,
    ),
    source=(
        user_name_before_launch,
        _layer_flag_mistakes,
        _down_without_flag,
        _payload_from_another_hook,
        _rank_from_environment,
        _work_in_destroy,
    ),
    lint_only=(
        user_name_in_epilog,
        _guard_on_a_layer,
    ),
)
