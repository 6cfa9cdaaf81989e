"""Sorts a trace's events into lanes, in batches. It depends on hook families, but not on plugin kinds."""

from array import array
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

from workbench.reports.hook_names import controller_process_name
from workbench.reports.palette import LIGHT, family_hue, job_state_hue
from workbench.reports.timeline.axis import INSTANT_US, TimeAxis
from workbench.reports.timeline.lanes import LaneGroup, LaneRow, TimelineLane
from workbench.slurm.declarations import Hook
from workbench.slurm.states import UNFINISHED_STATES, JobState
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import CommandRecord

HUES = tuple(LIGHT.hues)
FAILED_OUTCOMES = ("failed", "error", "timeout")
_HUE_NUMBERS = {hue: number for number, hue in enumerate(HUES)}
_DAEMON, _MAINTENANCE, _COMMANDS = range(3)  # The order of the lanes that belong to no group.


class SpanLocation(NamedTuple):
    """The row that contains a span, and the span's index in that row."""

    row: LaneRow
    number: int

    @property
    def start_us(self) -> float:
        return self.row.starts[self.number]

    @property
    def end_us(self) -> float:
        return self.row.ends[self.number]


class Chart:
    """The lanes, spans, payload arrows and time axis of one trace."""

    def __init__(self, index: TraceIndex, job: int | None = None) -> None:
        """If `job` is given, the chart omits the calls and states of other jobs."""
        self.index, self.job = index, job
        self.axis = TimeAxis()
        self.overview = LaneGroup("call")
        self.spans = array("q")
        self.arrow_times = array("d")  # When each payload first reached a node or thread.
        self.arrows: list[tuple[int, int]] = []
        self.commands_by_call: dict[int, list[CommandRecord]] = {}  # The commands that each call ran.
        self._rows: list[LaneRow] = []  # The row of each span in `spans`.
        self._read_count = 0
        self._ungrouped: list[TimelineLane] = []
        self._threads, self._nodes, self._jobs = LaneGroup("thread"), LaneGroup("node"), LaneGroup("job")
        self._lanes: dict[tuple[str, object], TimelineLane] = {}
        self._node_order: dict[str, int] = {}
        self._calls: dict[int, LaneRow] = {}
        self._commands: dict[int, LaneRow] = {}
        self._job_states: dict[int, tuple[LaneRow, ev.JobChanged]] = {}
        self._payloads: dict[tuple[int | None, str], tuple[int, bytes, set[TimelineLane]]] = {}
        self._running_calls = 0  # This does not count maintenance calls.
        self._maintenance_starts: dict[int, int] = {}  # The start time of each running maintenance call.
        self._handlers: dict[type[ev.Event], Callable[[int, Any], None]] = {
            ev.CallStarted: self._on_call_started,
            ev.CallEnded: self._on_call_ended,
            ev.CallSkipped: self._on_call_skipped,
            ev.CommandStarted: self._on_command_started,
            ev.CommandEnded: self._on_command_ended,
            ev.JobChanged: self._on_job_changed,
            ev.NodeChanged: self._on_node_changed,
            ev.DaemonChanged: self._on_daemon_changed,
            ev.LoadFailed: self._on_load_failed,
            ev.RunEnded: self._on_run_ended,
        }

    @property
    def has_unread(self) -> bool:
        return self._read_count < len(self.index.events)

    def read(self, limit: int) -> None:
        batch, handlers = self.index.events[self._read_count : self._read_count + limit], self._handlers
        for position, event in enumerate(batch, self._read_count):
            if handler := handlers.get(type(event)):
                handler(position, event)
        self._read_count += len(batch)
        if self._maintenance_starts:
            self.axis.add(min(self._maintenance_starts.values()), busy=self._running_calls > 0)
        self.axis.is_busy = bool(self._running_calls or self._maintenance_starts)
        self.axis.fit_folds()

    def lines(self) -> list[tuple[LaneRow | LaneGroup, int]]:
        above = [lane for lane in self._ungrouped if lane.order != _COMMANDS]
        parts: list[TimelineLane | LaneGroup] = [
            *above,
            self._threads,
            self._nodes,
            self._jobs,
            *self._ungrouped[len(above) :],
        ]
        return [line for part in parts for line in part.lines()]

    def locate(self, span: int) -> SpanLocation | None:
        number = bisect_left(self.spans, span)
        if number == len(self.spans) or self.spans[number] != span:
            return None
        return SpanLocation(self._rows[number], bisect_left(self._rows[number].spans, span))

    def _begin_span(self, lane: TimelineLane, position: int, time_us: int, hue: str) -> LaneRow:
        row = lane.begin(position, time_us, _HUE_NUMBERS[hue])
        self.spans.append(position)
        self._rows.append(row)
        return row

    def _add_instant(self, lane: TimelineLane, position: int, time_us: int, hue: str) -> None:
        self._add_axis_point(time_us)
        self._begin_span(lane, position, time_us, hue).finish(time_us, failed=hue == "red")

    def _add_axis_point(self, time_us: int) -> None:
        """Extend the axis. Instant maintenance calls do not count, or they would split every long gap."""
        busy = self._running_calls > 0
        if self._maintenance_starts and not busy:
            start_us = min(self._maintenance_starts.values())
            if busy := time_us - start_us >= INSTANT_US:
                self.axis.add(start_us, busy=False)
        self.axis.add(time_us, busy)

    def _ungrouped_lane(self, title: str, order: int) -> TimelineLane:
        if ("ungrouped", title) not in self._lanes:
            self._lanes["ungrouped", title] = TimelineLane(title, order, (), self.overview)
            self._ungrouped = sorted(
                [*self._ungrouped, self._lanes["ungrouped", title]], key=lambda lane: lane.order
            )
        return self._lanes["ungrouped", title]

    def _group_lane(self, group: LaneGroup, name: str, order: int) -> TimelineLane:
        lane = self._lanes.get((group.noun, name))
        if lane is None:
            title, overview = (f"job {name}", None) if group is self._jobs else (name, self.overview)
            short_name = name.rpartition(" ")[2]  # A thread's name ends with its number.
            lane = self._lanes[group.noun, name] = group.add(title, short_name, order, overview)
        return lane

    def _host_lane(self, host: str, daemon: str = "slurmctld") -> TimelineLane:
        if host in self._node_order:
            return self._group_lane(self._nodes, host, self._node_order[host])
        return self._ungrouped_lane(daemon, _DAEMON)

    def _call_lane(self, event: ev.CallStarted, hook: Hook | None) -> TimelineLane:
        if hook is None or event.host in self._node_order:
            return self._host_lane(event.host)
        if hook.family == "async":
            return self._group_lane(self._threads, event.thread, self._threads.size)
        if hook.periodic:
            return self._ungrouped_lane("maintenance", _MAINTENANCE)
        return self._host_lane(event.host, controller_process_name(hook))

    def _is_maintenance(self, row: LaneRow) -> bool:
        return row.lane.order == _MAINTENANCE and not row.lane.groups

    def _on_call_started(self, position: int, event: ev.CallStarted) -> None:
        if self.job not in (None, event.job):
            return
        hook = self.index.hooks.get((event.plugin, event.hook))
        lane = self._call_lane(event, hook)
        row = self._calls[event.call] = self._begin_span(
            lane, position, event.time_us, family_hue(hook.family if hook else "")
        )
        if self._is_maintenance(row):
            self._maintenance_starts[event.call] = event.time_us
        else:
            self._add_axis_point(event.time_us)
            self._running_calls += 1
        if event.payload is not None and (returned := self._payloads.get((event.job, event.resource))):
            source, payload, reached = returned
            if payload == event.payload and lane.groups and lane not in reached:
                reached.add(lane)
                self.arrow_times.append(event.time_us)
                self.arrows.append((source, position))

    def _on_call_ended(self, position: int, event: ev.CallEnded) -> None:
        row = self._calls.pop(event.call, None)
        if row is None:
            return
        row.finish(event.time_us, event.outcome in FAILED_OUTCOMES)
        if not self._is_maintenance(row):
            self._add_axis_point(event.time_us)
            self._running_calls -= 1
        else:
            if event.time_us - row.starts[-1] >= INSTANT_US:
                self._add_axis_point(event.time_us)
            del self._maintenance_starts[event.call]
        if event.payload is not None:
            started = self.index.calls[event.call].started
            self._payloads[started.job, started.resource] = row.spans[-1], event.payload, {row.lane}

    def _on_call_skipped(self, position: int, event: ev.CallSkipped) -> None:
        if self.job in (None, event.job):
            self._add_instant(self._host_lane(event.host), position, event.time_us, "grey")

    def _on_command_started(self, position: int, event: ev.CommandStarted) -> None:
        if event.call is not None:
            self.commands_by_call.setdefault(event.call, []).append(self.index.commands[event.command])
        elif self.job is None:
            self._add_axis_point(event.time_us)
            lane = self._ungrouped_lane("commands", _COMMANDS)
            self._commands[event.command] = self._begin_span(lane, position, event.time_us, "grey")

    def _on_command_ended(self, position: int, event: ev.CommandEnded) -> None:
        if row := self._commands.pop(event.command, None):
            self._add_axis_point(event.time_us)
            row.finish(event.time_us)

    def _on_job_changed(self, position: int, event: ev.JobChanged) -> None:
        if self.job not in (None, event.job):
            return
        if event.job in self._job_states:
            row, before = self._job_states[event.job]
            if before.state == event.state and (
                event.state != JobState.PENDING or before.reason == event.reason
            ):
                return
            row.finish(event.time_us)
            del self._job_states[event.job]
        lane = self._group_lane(self._jobs, str(event.job), event.job - 1)
        if event.state in UNFINISHED_STATES:
            self._add_axis_point(event.time_us)
            self._job_states[event.job] = (
                self._begin_span(lane, position, event.time_us, job_state_hue(event.state)),
                event,
            )
        else:
            self._add_instant(lane, position, event.time_us, job_state_hue(event.state))

    def _on_node_changed(self, position: int, event: ev.NodeChanged) -> None:
        known = event.node in self._node_order
        self._node_order.setdefault(event.node, len(self._node_order))
        if (known or event.state != "up") and self.job is None:
            self._add_instant(
                self._host_lane(event.node), position, event.time_us, "grey" if event.state == "up" else "red"
            )

    def _on_daemon_changed(self, position: int, event: ev.DaemonChanged) -> None:
        if event.state not in ("starting", "running"):
            hue = "grey" if event.state == "stopped" else "red"
            self._add_instant(self._host_lane(event.host, event.daemon), position, event.time_us, hue)

    def _on_load_failed(self, position: int, event: ev.LoadFailed) -> None:
        state = self.index.states.get(event.state) if event.state is not None else None
        self._add_instant(self._host_lane(state.opened.host if state else ""), position, event.time_us, "red")

    def _on_run_ended(self, position: int, event: ev.RunEnded) -> None:
        self._add_axis_point(event.time_us)
