"""Traps that only hres/lua has."""

from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers, problem_at
from workbench.findings.rule import CallRule, RuleSet, join_sentences
from workbench.findings.rules.delays import describe_slowest_command
from workbench.findings.source.facts import ScriptFacts, TableAccess
from workbench.plugins.hres.hooks import SLOW_MAINTENANCE_WARNING
from workbench.slurm.codes import code_name, code_text
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_MAINTENANCE = "hres_maintenance"
_DISABLE, _DOWN = 7501, 7502
_FLAGS = ("disable_layer", "down")
_PER_TASK = ("SLURM_PROCID", "SLURM_LOCALID")


class _Codes(CallRule):
    """Codes that do not do what their names promise, and the threshold that stops nothing."""

    kind = "hres"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._disabled: set[tuple[str, str]] = set()
        self._maintained: CallSummary | None = None
        self._doubt: tuple[CallSummary, int] | None = None  # The read-back may come after the call's end.

    def handlers(self) -> Handlers:
        return {**super().handlers(), ev.LayerChanged: self._layer_changed, ev.Logged: self._logged}

    def _layer_changed(self, event: ev.LayerChanged) -> None:
        if not event.disabled:
            self._disabled.discard((event.resource, event.layer))
            return
        self._disabled.add((event.resource, event.layer))
        if self._doubt and (self._doubt[0].state.resource, self._doubt[1]) == (event.resource, event.time_us):
            self._doubt = None

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        name = call.hook.name
        if name == _MAINTENANCE:
            for problem in self.provisional_problems():
                self.context.report(problem)
            is_off = any(resource == call.state.resource for resource, _ in self._disabled)
            self._maintained = call
            self._doubt = (call, event.time_us) if event.rc in (_DISABLE, _DOWN) and not is_off else None
        elif event.rc in (_DISABLE, _DOWN) and name != "hres_create_context":
            message = (
                f"{code_name(event.rc)} disables nothing when {name} returns it: "
                "it is a failure like any other."
            )
            fix = "Set `disable_layer` or `down` in hres_maintenance."
            self.context.report_at(
                call,
                RuleId.RESULT_IGNORED,
                join_sentences(message, call.hook.on_failure),
                fix,
                None,
                "warning",
            )
        elif event.rc == 1 and not event.failure:
            message = f'{name} returned 1, which is not true but the error "{code_text(1)}".'
            fix = "Return `slurm.SUCCESS`, or `slurm.ERROR` if a failure is meant."
            self.context.report_at(
                call, RuleId.BARE_CODE, join_sentences(message, call.hook.on_failure), fix, None, "note"
            )

    def provisional_problems(self) -> Iterator[Problem]:
        if self._doubt:
            call = self._doubt[0]
            message = (
                f"{_MAINTENANCE} returned {code_name(call.rc)}, which Slurm only logs. "
                "Every layer stays in use."
            )
            flag = "down" if call.rc == _DOWN else "disable_layer"
            yield problem_at(
                call, RuleId.RESULT_IGNORED, message, f"Set `layers[i].{flag} = true` on the layers meant."
            )

    def _logged(self, event: ev.Logged) -> None:
        call = self._maintained
        if call and event.call is None and SLOW_MAINTENANCE_WARNING in event.text:
            message = join_sentences(
                f"{_MAINTENANCE} ran past its maintenance_timeout.",
                describe_slowest_command(call),
                "Slurm only logs that, at level verbose, and the maintenance of all other resources waits.",
            )
            fix = "Make the hook quicker, or raise maintenance_timeout in resources.yaml."
            self.context.report_at(call, RuleId.TIMEOUT, message, fix, call.slowest_place, "warning")


def _flag_accesses(script: ScriptFacts) -> list[TableAccess]:
    return [
        access
        for access in script.accesses
        if access.hook == _MAINTENANCE and access.base.path == "layers[i]" and access.key in _FLAGS
    ]


def _read_back(script: ScriptFacts) -> Iterator[Problem]:
    """Slurm reads the flags by position and by Lua's truth, and passes `down` back as `disable_layer`."""
    accesses = _flag_accesses(script)
    sets_disable = any(access.written and access.key == "disable_layer" for access in script.accesses)
    has_set_down = False
    for access in accesses:
        value = access.written
        if value and value.type in ("number", "string") and value.constant in (0, "0", "false", "no", ""):
            message = (
                f"Slurm reads `{access.key}` by Lua's truth, in which any {value.type} is true: "
                "the layer goes off."
            )
            yield access.site.problem(RuleId.VALUE_REFUSED, message, "Assign `false`.")
        elif value and access.key == "down" and value.constant is not True and not sets_disable:
            message = (
                "Clearing `down` does not bring a layer back. Slurm turns it into `disable_layer`, "
                "which stays set."
            )
            fix = "Set `disable_layer = false` when the layer is well again."
            yield access.site.problem(RuleId.WRITE_DROPPED, message, fix, "warning")
        elif not value and access.key == "down" and not has_set_down:
            message = (
                "Slurm passes no `down`, so it reads as nil. "
                "A layer that was set down comes with `disable_layer`."
            )
            yield access.site.problem(RuleId.UNKNOWN_NAME, message, "Read `disable_layer`.")
        has_set_down |= bool(value) and access.key == "down"
    if any(access.written for access in accesses):
        for call in script.calls:
            moves = call.name in ("table.sort", "table.remove") and call.hook == _MAINTENANCE
            if moves and call.args and call.args[0].path == "layers":
                message = (
                    "Slurm reads `layers` back by position, "
                    f"so after `{call.name}` the flags reach other layers."
                )
                yield call.site.problem(RuleId.WRITE_DROPPED, message, "Work on a copy of the list.")


def _down_without_flag(script: ScriptFacts) -> Iterator[Problem]:
    if any(access.key == "down" for access in script.accesses) or script.may_define_unknown_globals:
        return
    for fact in script.returns:
        code = fact.values[0].library if fact.values else ""
        if fact.hook == _MAINTENANCE and code == f"slurm.{code_name(_DOWN)}":
            message = f"Slurm only logs {code_name(_DOWN)} from {_MAINTENANCE}. No job is requeued."
            yield fact.site.problem(
                RuleId.RESULT_IGNORED, message, "Set `layers[i].down = true` on the layers meant."
            )


def _payload_from_another_hook(script: ScriptFacts) -> Iterator[Problem]:
    shared = {fact.site for fact in script.returns if "payload" in script.hook(fact.hook).results}
    for fact in script.returns:
        is_success = len(fact.nodes) > 1 and fact.values[0].library == "slurm.SUCCESS"
        # A fixed text there is only a remark.
        if is_success and fact.nodes[1].type not in ("string", "nil") and fact.site not in shared:
            message = (
                f"Slurm ignores a second result of {fact.hook}. Only the two preruns can leave a payload."
            )
            fix = "Return it from a prerun, or leave it in a file."
            yield fact.site.problem(RuleId.PAYLOAD_DROPPED, message, fix, "warning")


def _rank_from_environment(script: ScriptFacts) -> Iterator[Problem]:
    reads = [access for access in script.accesses if access.base.path == "env" and access.key in _PER_TASK]
    shared = {read.site for read in reads if read.hook != "hres_node_task_prolog"}
    for read in reads:
        if read.site not in shared and not read.written:
            message = (
                f"hres_node_task_prolog runs before Slurm sets {read.key}, so it is nil or another task's."
            )
            yield read.site.problem(
                RuleId.ENV_MISUSE, message, "Use the parameter `global_tid` or `node_tid`.", "warning"
            )


RULES = RuleSet(
    events=(_Codes,),
    source=(_read_back, _down_without_flag, _payload_from_another_hook, _rank_from_environment),
)
