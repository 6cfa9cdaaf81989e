"""Which findings of a run count against the script, given what was done to that run."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import TypeVar

from workbench.explore.trial import Cause
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.trace.problems import Problem, RuleId

ALWAYS_RULES = (RuleId.UNBALANCED, RuleId.FILE_LEFT, RuleId.END_STATE)
UNWRITTEN_RULES = (RuleId.LUA_ERROR, RuleId.HANG, RuleId.REQUEUE_LOOP)

E = TypeVar("E", bound=ev.Event)


class Evidence:
    """A finished run."""

    def __init__(self, events: Sequence[ev.Event]) -> None:
        self.events = events
        self._by_type: dict[type[ev.Event], list[ev.Event]] = {}
        for event in events:
            self._by_type.setdefault(type(event), []).append(event)
        self.calls = {it.call: it for it in self.all(ev.CallStarted)}
        self.endings = {it.call: it for it in self.all(ev.CallEnded)}

    def all(self, kind: type[E]) -> list[E]:
        return self._by_type.get(kind, [])  # type: ignore[return-value]

    def breaches(self, findings: Iterable[Problem]) -> dict[Cause, Problem]:
        found: dict[Cause, Problem] = {}
        for it in findings:
            if it.rule in (*ALWAYS_RULES, *UNWRITTEN_RULES, RuleId.ENGINE_FAILURE) and not self._excuses(it):
                hook = self.calls[it.call].hook if it.call in self.calls else ""
                found.setdefault(Cause(it.rule, it.file, it.line, hook), it)
        return found

    def unjudged(self) -> str:
        if self._start_was_spoilt():
            return "slurmctld could not start without the spoilt command"
        endings = self.all(ev.RunEnded)
        if endings and endings[-1].reason == "limit":
            return "the run passed a limit"
        if endings and endings[-1].reason == "idle":
            return ""
        return self._stranded_command() or "the cluster never became idle"

    def _stranded_command(self) -> str:
        """srun, salloc and `sbatch --wait` wait for a pending job without limit, as Slurm's do."""
        ended = {it.command for it in self.all(ev.CommandEnded)}
        jobs = {it.job: it for it in self.all(ev.JobChanged)}
        awaited = [
            jobs[it.job]
            for it in self.all(ev.JobSubmitted)
            if it.command is not None and it.command not in ended and it.job in jobs
        ]
        if not awaited or any(job.state != "PENDING" for job in awaited):
            return ""
        nodes = {it.node: it.state for it in self.all(ev.NodeChanged)}
        wants_nodes = any(job.reason in ("Resources", "ReqNodeNotAvail") for job in awaited)
        if wants_nodes and set(nodes.values()) != {"up"}:
            return "a command such as srun still waited for nodes that were down or drained"
        return "a command such as srun still waited for a job that never started"

    def order(self) -> int:
        calls = [
            (call.hook, call.job, call.host, call.task, call.resource, getattr(event, "outcome", ""))
            for event in self.events
            if (type(event) is ev.CallStarted or type(event) is ev.CallEnded)
            and (call := self.calls.get(event.call))
        ]
        return int.from_bytes(blake2b(repr(calls).encode(), digest_size=6).digest())

    def spoilt(self) -> list[tuple[journal.SpoilCommand, ev.CommandStarted, ev.CommandEnded | None]]:
        """Each spoiler, with the command that met it."""
        actions = [
            (it, it.action) for it in self.all(ev.Journaled) if isinstance(it.action, journal.SpoilCommand)
        ]
        ends = {it.command: it for it in self.all(ev.CommandEnded)} if actions else {}
        pairs = []
        for entry, action in actions:
            for started in self.all(ev.CommandStarted):
                end = ends.get(started.command)
                if started.step >= entry.step and (end is None or end.answered_by == "stub"):
                    pairs.append((action, started, end))
                    break
        return pairs

    def _excuses(self, problem: Problem) -> bool:
        """Whether it is only what the faults were bound to do."""
        if problem.rule == RuleId.REQUEUE_LOOP:
            return problem.count <= len(self.spoilt())
        if problem.rule == RuleId.HANG:
            return self._waited_for_slow_command(problem)
        if problem.rule not in ALWAYS_RULES:
            return False
        # Maintenance may be half-way when the cluster is idle.
        unfinished = problem.call in self.calls and problem.call not in self.endings
        return unfinished or self._start_was_spoilt() or self._is_on_dead_node(problem)

    def _waited_for_slow_command(self, problem: Problem) -> bool:
        hangs = (it for it in self.all(ev.Observed) if it.what == "hang" and it.call == problem.call)
        hang = next(hangs, None)
        return hang is not None and any(
            action.slowdown > 1 and started.step < hang.step and (end is None or end.step > hang.step)
            for action, started, end in self.spoilt()
        )

    def _start_was_spoilt(self) -> bool:
        """An administrator would start slurmctld again. Here it stays down, and so no job can end."""
        changes = [it for it in self.all(ev.DaemonChanged) if it.daemon == "slurmctld"]
        if len(changes) < 2 or changes[-1].state != "refused":
            return False
        return any(changes[-2].step <= started.step <= changes[-1].step for _, started, _ in self.spoilt())

    def _is_on_dead_node(self, problem: Problem) -> bool:
        """No hook will ever run there again, so none could remove the file."""
        dead = [it.action.node for it in self.all(ev.Journaled) if isinstance(it.action, journal.FailNode)]
        return problem.rule == RuleId.FILE_LEFT and any(
            it.host in dead and not it.shared and it.effect.path == problem.subject
            for it in self.all(ev.FileChanged)
            if it.call == problem.call
        )
