"""What lies below a job in the tree: hosts, then steps, then tasks, each with its hook calls."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial

from workbench.gui.hook_names import call_location, short_hook_name
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.trace_rows import call_row, history_until
from workbench.gui.widgets.rows import TextSpan, TreeRow, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe
from workbench.slurm import hostlist
from workbench.trace.events import CallSkipped, ContainerChanged
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord, EventHistory, JobRecord

Key = tuple[str, Hashable]


@dataclass(slots=True)
class _Branch:
    """Rows are made only when their parent is opened."""

    key: Key
    time_us: int
    leaf: Callable[[], TreeRow] | None = None
    below: "dict[Key, _Branch]" = field(default_factory=dict)
    failed: bool = False


def _place_keys(host: str, step: str = "", task: int | None = None) -> list[Key]:
    keys: list[Key] = [("host", host)]
    if step:
        keys += [("step", step)] if task is None else [("step", step), ("task", task)]
    return keys


def call_keys(index: TraceIndex, call: CallRecord) -> list[Key]:
    """The way from a job's row to one of its calls."""
    started = call.started
    return [*_place_keys(call_location(index, started), started.job_step, started.task), ("call", call.id)]


class JobDetails:
    def __init__(self, workspace: Workspace, job: JobRecord) -> None:
        self._workspace = workspace
        self._index, self._upto = workspace.recording.index, workspace.recording.upto
        self._job = job

    def rows(self) -> list[TreeRow]:
        root = _Branch(("job", self._job.id), 0)
        for keys, time_us, leaf, failed in self._parts():
            branch = root
            for key in keys:
                branch = branch.below.setdefault(key, _Branch(key, time_us))
                branch.time_us = min(branch.time_us, time_us)
                branch.failed |= failed
            branch.leaf = leaf
        return self._rows_below(root, "")

    def _parts(self) -> Iterator[tuple[list[Key], int, Callable[[], TreeRow] | None, bool]]:
        job, upto = self._job, self._upto
        for call in job.calls:
            if call.position <= upto:
                failed = call.outcome_at(upto) in ("failed", "error", "timeout")
                keys = call_keys(self._index, call)
                yield keys, call.started.time_us, partial(call_row, self._workspace, call), failed
        for position in job.positions if job.skipped else ():
            if position <= upto and isinstance(skipped := self._index.events[position], CallSkipped):
                keys = [*_place_keys(call_location(self._index, skipped)), ("skipped", position)]
                yield keys, skipped.time_us, partial(self._skipped_row, position, skipped), False
        for step in job.steps.values():
            for history in step.tasks.values():
                for task in history.until(upto)[:1]:
                    yield _place_keys(task.node, step.name, task.task), task.time_us, None, False
            for node, containers in step.containers.items():
                if containers.at(upto):
                    keys = [*_place_keys(node, step.name), ("container", 0)]
                    yield keys, containers.events[0].time_us, partial(self._container_row, containers), False
        if (now := job.history.at(upto)) and now.nodes:
            for node in _expanded(now.nodes):
                yield _place_keys(node), now.time_us, None, False

    def _rows_below(self, parent: _Branch, step: str) -> list[TreeRow]:
        branches = sorted(parent.below.values(), key=lambda branch: branch.time_us)
        return paged(
            branches,
            lambda branch: branch.leaf() if branch.leaf else self._branch_row(branch, step),
            lambda branch: f"{branch.key[0]} {branch.key[1]}",
            lambda branch: branch.key,
        )

    def _branch_row(self, branch: _Branch, step: str) -> TreeRow:
        kind, name = branch.key
        if kind == "host":
            icon, spans = "server", [TextSpan(str(name))]
        elif kind == "step":
            step = str(name)
            known = self._job.steps.get(step)
            now = known.history.at(self._upto) if known else None
            icon, spans = (
                "list-ordered",
                [TextSpan(f"step {step}"), TextSpan(now.state if now else "", "muted")],
            )
        else:
            icon, spans = (
                "terminal",
                [TextSpan(f"task {name}"), TextSpan(self._task_state(step, name), "muted")],
            )
        return TreeRow(
            branch.key,
            spans,
            icon,
            "error" if branch.failed else "muted",
            tail=TextSpan("a call failed", "error") if branch.failed and kind == "host" else None,
            picked=SelectionTarget(job=self._job.id),
            children=partial(self._rows_below, branch, step) if branch.below else None,
        )

    def _task_state(self, step: str, task: Hashable) -> str:
        known = self._job.steps.get(step)
        history = known.tasks.get(task) if known and isinstance(task, int) else None
        now = history.at(self._upto) if history else None
        return describe.task_state(now) if now else ""

    def _skipped_row(self, position: int, skipped: CallSkipped) -> TreeRow:
        return TreeRow(
            ("skipped", position),
            [TextSpan(short_hook_name(self._index, skipped.plugin, skipped.hook), "muted")],
            "debug-step-over",
            tail=TextSpan("skipped", "muted"),
            tooltip=describe.event(skipped, self._index),
            picked=SelectionTarget(job=self._job.id, event=position),
        )

    def _container_row(self, history: EventHistory[ContainerChanged]) -> TreeRow:
        position, now = history_until(history, self._upto)[-1]
        pids = "destroyed" if now.pids is None else f"pids {', '.join(map(str, now.pids)) or 'none'}"
        spans = [TextSpan(f"container {now.container}"), TextSpan(pids, "muted")]
        picked = SelectionTarget(job=self._job.id, event=position)
        return TreeRow(("container", 0), spans, "package", picked=picked)


def _expanded(nodes: str) -> list[str]:
    """A trace from elsewhere may hold anything."""
    try:
        return hostlist.expand(nodes)
    except hostlist.BadHostlist:
        return []
