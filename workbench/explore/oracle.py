"""Which findings of a run count against the script, given what was done to that run."""

from collections.abc import Iterable
from hashlib import blake2b

from workbench.explore.trial import FailureSignature
from workbench.slurm.states import JobReason, JobState
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.trace.index import TraceIndex
from workbench.trace.records import CommandRecord
from workbench.util.problems import Problem, RuleId

ALWAYS_RULES = (RuleId.UNBALANCED, RuleId.FILE_LEFT, RuleId.END_STATE)
IMPLICIT_RULES = (RuleId.LUA_ERROR, RuleId.HANG, RuleId.REQUEUE_LOOP)


class Oracle(TraceIndex):
    """The index of a finished run, with the questions that the explorer asks about that run."""

    def violations(self, findings: Iterable[Problem]) -> dict[FailureSignature, Problem]:
        found: dict[FailureSignature, Problem] = {}
        for it in findings:
            if it.rule in (*ALWAYS_RULES, *IMPLICIT_RULES, RuleId.ENGINE_FAILURE) and not self._is_expected(
                it
            ):
                hook = self.calls[it.call].started.hook if it.call in self.calls else ""
                found.setdefault(FailureSignature(it.rule, it.file, it.line, hook), it)
        return found

    def unchecked_reason(self) -> str:
        if self._fault_prevented_start():
            return "slurmctld could not start without the spoilt command"
        if self.ended and self.ended.reason == "limit":
            return "the run passed a limit"
        if self.ended and self.ended.reason == "idle":
            return ""
        return self._waiting_command() or "the cluster never became idle"

    def _waiting_command(self) -> str:
        """srun, salloc and `sbatch --wait` wait for a pending job without limit, as Slurm's do."""
        running = {number for number, command in self.commands.items() if not command.ended}
        awaited = [
            change
            for job in self.jobs.values()
            if job.submitted and job.submitted.command in running and (change := job.history.at())
        ]
        if not awaited or any(job.state != JobState.PENDING for job in awaited):
            return ""
        wants_nodes = any(
            job.reason in (JobReason.RESOURCES, JobReason.REQ_NODE_NOT_AVAIL) for job in awaited
        )
        if wants_nodes and {node.events[-1].state for node in self.nodes.values()} != {"up"}:
            return "a command such as srun still waited for nodes that were down or drained"
        return "a command such as srun still waited for a job that never started"

    def order_digest(self) -> int:
        calls = [
            (call.hook, call.job, call.host, call.task, call.resource, getattr(event, "outcome", ""))
            for event in self.events
            if (type(event) is ev.CallStarted or type(event) is ev.CallEnded)
            and event.call in self.calls
            and (call := self.calls[event.call].started)
        ]
        return int.from_bytes(blake2b(repr(calls).encode(), digest_size=6).digest())

    def faulted_commands(self) -> list[tuple[journal.InjectCommandFault, CommandRecord]]:
        """Each injected command fault, with the stubbed command that it hit."""
        pairs = []
        for entry in self.all(ev.Journaled):
            if isinstance(entry.action, journal.InjectCommandFault):
                for command in self.commands.values():
                    may_be_stub = command.ended is None or command.ended.answered_by == "stub"
                    if command.started.step >= entry.step and may_be_stub:
                        pairs.append((entry.action, command))
                        break
        return pairs

    def _is_expected(self, problem: Problem) -> bool:
        """Whether it is only what the faults were bound to do."""
        if problem.rule == RuleId.REQUEUE_LOOP:
            return problem.count <= len(self.faulted_commands())
        if problem.rule == RuleId.HANG:
            return self._waited_for_slow_command(problem)
        if problem.rule not in ALWAYS_RULES:
            return False
        # Maintenance may be half-way when the cluster is idle.
        unfinished = problem.call in self.calls and not self.calls[problem.call].ended
        return unfinished or self._fault_prevented_start() or self._is_on_dead_node(problem)

    def _waited_for_slow_command(self, problem: Problem) -> bool:
        hangs = (it for it in self.all(ev.Observed) if it.what == "hang" and it.call == problem.call)
        hang = next(hangs, None)
        return hang is not None and any(
            action.slowdown > 1
            and command.started.step < hang.step
            and (not command.ended or command.ended.step > hang.step)
            for action, command in self.faulted_commands()
        )

    def _fault_prevented_start(self) -> bool:
        """An administrator would start slurmctld again. Here it stays down, and so no job can end."""
        changes = [it for it in self.all(ev.DaemonChanged) if it.daemon == "slurmctld"]
        if len(changes) < 2 or changes[-1].state != "refused":
            return False
        first, last = changes[-2].step, changes[-1].step
        return any(first <= command.started.step <= last for _, command in self.faulted_commands())

    def _is_on_dead_node(self, problem: Problem) -> bool:
        """No hook will ever run there again, so none could remove the file."""
        dead = [it.action.node for it in self.all(ev.Journaled) if isinstance(it.action, journal.FailNode)]
        return problem.rule == RuleId.FILE_LEFT and any(
            it.host in dead and not it.shared and it.effect.path == problem.subject
            for it in self.all(ev.FileChanged)
            if it.call == problem.call
        )
