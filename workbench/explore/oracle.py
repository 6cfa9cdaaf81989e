"""Decides which findings of a run are bugs in the script, and which are normal results of the faults."""

from collections.abc import Iterable
from hashlib import blake2b

from workbench.explore.trial import FailureSignature, Trial, TrialResult, UncheckedReason
from workbench.slurm.states import JobReason, JobState
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.trace.index import TraceIndex
from workbench.trace.records import CommandRecord
from workbench.util.problems import Problem, RuleId

ALWAYS_RULES = (RuleId.UNBALANCED, RuleId.FILE_LEFT, RuleId.END_STATE)
IMPLICIT_RULES = (RuleId.LUA_ERROR, RuleId.PROCESS_DIED, RuleId.HANG, RuleId.REQUEUE_LOOP)
_FAILURE_RULES = (*ALWAYS_RULES, *IMPLICIT_RULES, RuleId.ENGINE_FAILURE)


class Oracle(TraceIndex):
    """The index of a finished run, with the questions that the explorer asks about that run."""

    def violations(self, findings: Iterable[Problem]) -> dict[FailureSignature, Problem]:
        found: dict[FailureSignature, Problem] = {}
        for problem in findings:
            if problem.rule in _FAILURE_RULES and not self._is_expected(problem):
                hook = self.calls[problem.call].started.hook if problem.call in self.calls else ""
                found.setdefault(FailureSignature(problem.rule, problem.file, problem.line, hook), problem)
        return found

    def trial_result(self, trial: Trial, findings: Iterable[Problem]) -> TrialResult:
        return TrialResult(
            trial, list(self.violations(findings)), self.order_digest(), self.unchecked_reason()
        )

    def unchecked_reason(self) -> UncheckedReason | None:
        """Return why the rules about the final state could not be checked, or None if they were."""
        if self._fault_prevented_start():
            return UncheckedReason.START_FAILED
        if self.ended and self.ended.reason == "limit":
            return UncheckedReason.LIMIT
        if self.ended and self.ended.reason == "idle":
            return None
        return self._waiting_command_reason() or UncheckedReason.NEVER_IDLE

    def _waiting_command_reason(self) -> UncheckedReason | None:
        """Detect an srun, salloc or `sbatch --wait` that waits forever for a pending job, as in Slurm."""
        running = {number for number, command in self.commands.items() if not command.ended}
        awaited = [
            change
            for job in self.jobs.values()
            if job.submitted and job.submitted.command in running and (change := job.history.at())
        ]
        if not awaited or any(job.state != JobState.PENDING for job in awaited):
            return None
        wants_nodes = any(
            job.reason in (JobReason.RESOURCES, JobReason.REQ_NODE_NOT_AVAIL) for job in awaited
        )
        if wants_nodes and {node.events[-1].state for node in self.nodes.values()} != {"up"}:
            return UncheckedReason.WAITING_FOR_NODES
        return UncheckedReason.WAITING_FOR_JOB

    def order_digest(self) -> int:
        """Return a hash of the order in which the hook calls started and ended."""
        calls = [
            (call.hook, call.job, call.host, call.task, call.resource, getattr(event, "outcome", ""))
            for event in self.events
            if (type(event) is ev.CallStarted or type(event) is ev.CallEnded)
            and event.call in self.calls
            and (call := self.calls[event.call].started)
        ]
        return int.from_bytes(blake2b(repr(calls).encode(), digest_size=6).digest())

    def faulted_commands(self) -> list[tuple[journal.InjectCommandFault, CommandRecord]]:
        """Return each injected command fault with the stubbed command that it affected."""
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
        """Whether the problem is harmless, or an unavoidable result of the injected faults."""
        if problem.rule == RuleId.REQUEUE_LOOP:
            return problem.count <= len(self.faulted_commands())
        if problem.rule == RuleId.PROCESS_DIED:
            return problem.severity == "note"  # Slurm uses the exit status of a command or a child process.
        if problem.rule == RuleId.HANG:
            return self._waited_for_slow_command(problem)
        if problem.rule not in ALWAYS_RULES:
            return False
        # A maintenance call may still be running when the cluster becomes idle.
        unfinished = problem.call in self.calls and not self.calls[problem.call].ended
        return unfinished or self._fault_prevented_start() or self._is_on_failed_node(problem)

    def _waited_for_slow_command(self, problem: Problem) -> bool:
        hangs = (
            event for event in self.all(ev.Observed) if event.what == "hang" and event.call == problem.call
        )
        hang = next(hangs, None)
        return hang is not None and any(
            action.slowdown > 1
            and command.started.step < hang.step
            and (not command.ended or command.ended.step > hang.step)
            for action, command in self.faulted_commands()
        )

    def _fault_prevented_start(self) -> bool:
        """Whether an injected fault kept slurmctld from starting. It then stays down, so no job can end."""
        changes = [event for event in self.all(ev.DaemonChanged) if event.daemon == "slurmctld"]
        if len(changes) < 2 or changes[-1].state != "refused":
            return False
        first, last = changes[-2].step, changes[-1].step
        return any(first <= command.started.step <= last for _, command in self.faulted_commands())

    def _is_on_failed_node(self, problem: Problem) -> bool:
        """Whether a leftover file is on a failed node, where no hook can run to remove it."""
        failed_nodes = [
            event.action.node
            for event in self.all(ev.Journaled)
            if isinstance(event.action, journal.FailNode)
        ]
        return problem.rule == RuleId.FILE_LEFT and any(
            event.host in failed_nodes and not event.shared and event.effect.path == problem.subject
            for event in self.all(ev.FileChanged)
            if event.call == problem.call
        )
