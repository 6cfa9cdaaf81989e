"""The rows below a job in the Jobs panel: its hosts, steps and tasks, each with its hook calls."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial

from workbench.gui.state.selection import SelectionTarget
from workbench.gui.trace_rows import call_row, history_until
from workbench.gui.widgets.rows import TextSpan, TreeRow, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe
from workbench.reports.hook_names import call_location, short_hook_name
from workbench.slurm import hostlist
from workbench.trace.events import CallSkipped, ContainerChanged
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord, EventHistory, JobRecord

Key = tuple[str, Hashable]


@dataclass(slots=True)
class _Branch:
    """A node of a job's tree. Its row is built only when the parent row is expanded."""

    key: Key
    time_us: int
    leaf: Callable[[], TreeRow] | None = None
    children: "dict[Key, _Branch]" = field(default_factory=dict)
    failed: bool = False


def _location_keys(host: str, step: str = "", task: int | None = None) -> list[Key]:
    keys: list[Key] = [("host", host)]
    if step:
        keys += [("step", step)] if task is None else [("step", step), ("task", task)]
    return keys


def call_keys(index: TraceIndex, call: CallRecord) -> list[Key]:
    """Return the keys of the rows that lead from a job's row to one of its calls."""
    started = call.started
    return [*_location_keys(call_location(index, started), started.job_step, started.task), ("call", call.id)]


class JobDetails:
    """Builds the tree of one job's hosts, steps, tasks and calls, up to the history cursor."""

    def __init__(self, workspace: Workspace, job: JobRecord) -> None:
        self._workspace = workspace
        self._index, self._upto = workspace.recording.index, workspace.recording.upto
        self._job = job

    def rows(self) -> list[TreeRow]:
        root = _Branch(("job", self._job.id), 0)
        for keys, time_us, leaf, failed in self._items():
            branch = root
            for key in keys:
                branch = branch.children.setdefault(key, _Branch(key, time_us))
                branch.time_us = min(branch.time_us, time_us)
                branch.failed |= failed
            branch.leaf = leaf
        return self._rows_below(root, "")

    def _items(self) -> Iterator[tuple[list[Key], int, Callable[[], TreeRow] | None, bool]]:
        """Yield the key path, time, row builder and failure flag of each item in the job's tree."""
        job, upto = self._job, self._upto
        for call in job.calls:
            if call.position <= upto:
                failed = call.outcome_at(upto) in ("failed", "error", "timeout")
                keys = call_keys(self._index, call)
                yield keys, call.started.time_us, partial(call_row, self._workspace, call), failed
        for position in job.positions if job.skipped else ():
            if position <= upto and isinstance(skipped := self._index.events[position], CallSkipped):
                keys = [*_location_keys(call_location(self._index, skipped)), ("skipped", position)]
                yield keys, skipped.time_us, partial(self._skipped_row, position, skipped), False
        for step in job.steps.values():
            for history in step.tasks.values():
                for task in history.until(upto)[:1]:
                    yield _location_keys(task.node, step.name, task.task), task.time_us, None, False
            for node, containers in step.containers.items():
                if containers.at(upto):
                    keys = [*_location_keys(node, step.name), ("container", 0)]
                    yield keys, containers.events[0].time_us, partial(self._container_row, containers), False
        if (latest := job.history.at(upto)) and latest.nodes:
            for node in _expand_nodes(latest.nodes):
                yield _location_keys(node), latest.time_us, None, False

    def _rows_below(self, parent: _Branch, step: str) -> list[TreeRow]:
        branches = sorted(parent.children.values(), key=lambda branch: branch.time_us)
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
            record = self._job.steps.get(step)
            latest = record.history.at(self._upto) if record else None
            icon = "list-ordered"
            spans = [TextSpan(f"step {step}"), TextSpan(latest.state if latest else "", "muted")]
        else:
            icon = "terminal"
            spans = [TextSpan(f"task {name}"), TextSpan(self._task_state(step, name), "muted")]
        return TreeRow(
            branch.key,
            spans,
            icon,
            "error" if branch.failed else "muted",
            tail=TextSpan("a call failed", "error") if branch.failed and kind == "host" else None,
            picked=SelectionTarget(job=self._job.id),
            children=partial(self._rows_below, branch, step) if branch.children else None,
        )

    def _task_state(self, step: str, task: Hashable) -> str:
        record = self._job.steps.get(step)
        history = record.tasks.get(task) if record and isinstance(task, int) else None
        latest = history.at(self._upto) if history else None
        return describe.task_state(latest) if latest else ""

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
        position, latest = history_until(history, self._upto)[-1]
        pids = "destroyed" if latest.pids is None else f"pids {', '.join(map(str, latest.pids)) or 'none'}"
        spans = [TextSpan(f"container {latest.container}"), TextSpan(pids, "muted")]
        picked = SelectionTarget(job=self._job.id, event=position)
        return TreeRow(("container", 0), spans, "package", picked=picked)


def _expand_nodes(nodes: str) -> list[str]:
    """Expand a host list. An opened trace may contain an invalid one, which gives no nodes."""
    try:
        return hostlist.expand(nodes)
    except hostlist.BadHostlist:
        return []
