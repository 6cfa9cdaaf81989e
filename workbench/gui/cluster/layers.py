"""The Layers panel."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from workbench.gui.panel import TreePanel
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.trace_rows import cause_selection, change_row, history_until
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe
from workbench.trace.events import LayerChanged, NodeChanged
from workbench.trace.journal import FailNode, RunCommand
from workbench.trace.records import LayerRecord

LayerState = tuple[LayerRecord, LayerChanged]
_FEW_LAYERS, _MANY_LAYERS = 5, 40  # With fewer layers than these, jobs and sublayers start expanded.
_FEW_NODES = 8


def _format_amount(count: int | None) -> str:
    """Abbreviate a large count, such as the bytes of a pool. The row's tooltip has the exact number."""
    if count is None:
        return "∞"
    for size, unit in ((10**15, "P"), (10**12, "T"), (10**9, "G"), (10**6, "M")):
        if count >= size:
            return f"{count / size:.4g}{unit}"
    return str(count)


class LayersPanel(TreePanel):
    """Shows how much of each resource is in use and by which jobs, and the state of the nodes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Layers")

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        resources: defaultdict[str, list[LayerState]] = defaultdict(list)
        for layer in self.recording.index.layers.values():
            if latest := layer.history.at(self.recording.upto):
                resources[layer.resource].append((layer, latest))
        rows = [self._resource_row(name, layers) for name, layers in resources.items()]
        rows += self._daemon_rows() + self._nodes_rows()
        return rows or self.workspace.empty_state("layers", "No resources or nodes yet.")

    def _resource_row(self, name: str, layers: list[LayerState]) -> TreeRow:
        first = layers[0][1]
        if not first.layer:
            return self._layer_row(layers[0], {})
        by_parent: defaultdict[str, list[LayerState]] = defaultdict(list)
        names = {latest.layer for _, latest in layers}
        for layer, latest in layers:
            by_parent[latest.parent if latest.parent in names else ""].append((layer, latest))
        return TreeRow(
            ("resource", name),
            [TextSpan(name, bold=True), TextSpan(first.mode, "muted")],
            "layers",
            children=lambda: self._layer_rows(by_parent[""], by_parent),
            starts_open=True,
        )

    def _layer_rows(self, layers: list[LayerState], by_parent: dict[str, list[LayerState]]) -> list[TreeRow]:
        return paged(layers, lambda state: self._layer_row(state, by_parent), lambda state: state[1].layer)

    def _layer_row(self, layer_state: LayerState, by_parent: dict[str, list[LayerState]]) -> TreeRow:
        layer, latest = layer_state
        index, upto = self.recording.index, self.recording.upto
        sublayers = by_parent.get(latest.layer, [])
        name = latest.layer or latest.resource
        position = layer.history.positions[len(layer.history.until(upto)) - 1]

        def children() -> list[TreeRow]:
            return self._layer_rows(sublayers, by_parent) + self._holder_rows(layer, bool(sublayers))

        return TreeRow(
            ("layer", latest.resource, latest.layer),
            [
                TextSpan(name, "muted" if latest.disabled else "text", bold=not latest.layer),
                TextSpan("disabled", "warning") if latest.disabled else TextSpan(latest.nodes or "", "muted"),
                TextSpan("" if latest.layer else latest.mode, "muted"),
            ],
            "circle-slash" if latest.disabled else "" if latest.layer else "layers",
            "warning" if latest.disabled else "muted",
            tail=TextSpan(f"{_format_amount(latest.used)}/{_format_amount(latest.total)}"),
            fill=latest.used / latest.total if latest.total else 0,
            tooltip=describe.event(latest, index),
            picked=cause_selection(index, latest.cause, position, latest.job),
            children=children if sublayers or latest.used else None,
            starts_open=len(index.layers) < (_MANY_LAYERS if sublayers else _FEW_LAYERS),
        )

    def _holder_rows(self, layer: LayerRecord, has_sublayers: bool) -> list[TreeRow]:
        holders = layer.holders(self.recording.upto)

        def holder_row(job: int) -> TreeRow:
            submitted = self.recording.index.jobs[job].submitted
            spans = [TextSpan(f"job {job}"), TextSpan(submitted.user if submitted else "", "muted")]
            return TreeRow(
                job,
                spans,
                tail=TextSpan(f"uses {_format_amount(holders[job])}", "muted"),
                picked=SelectionTarget(job=job),
            )

        def rows() -> list[TreeRow]:
            return paged(list(holders), holder_row, "job {}".format)

        if has_sublayers and holders:  # The sublayers list the same jobs, so these start collapsed.
            count = TextSpan(str(len(holders)), "muted")
            return [TreeRow("holders", [TextSpan("Used by jobs", "muted")], tail=count, children=rows)]
        return rows()

    def _daemon_rows(self) -> list[TreeRow]:
        """Return a row for each daemon that is down."""
        index, upto = self.recording.index, self.recording.upto
        rows = []
        for (_, daemon), history in index.daemons.items():
            if daemon not in ("slurmctld", "slurmd"):  # Any other process lasts only for one step or call.
                continue
            if (latest := history.at(upto)) and latest.state not in ("running", "starting"):
                rows.append(
                    TreeRow(
                        (latest.host, latest.daemon),
                        [TextSpan(latest.daemon, bold=True), TextSpan(latest.state, "error")],
                        "server-process",
                        "error",
                        tooltip=describe.event(latest, index),
                        picked=cause_selection(
                            index, latest.cause, history.positions[len(history.until(upto)) - 1]
                        ),
                    )
                )
        return rows

    def _nodes_rows(self) -> list[TreeRow]:
        upto = self.recording.upto
        nodes = [latest for history in self.recording.index.nodes.values() if (latest := history.at(upto))]
        states = Counter(node.state for node in nodes)
        other_states = ", ".join(f"{count} {state}" for state, count in states.items() if state != "up")
        row = TreeRow(
            "nodes",
            [
                TextSpan("Nodes", bold=True),
                TextSpan(f"{states['up']} up", "muted"),
                TextSpan(other_states, "warning"),
            ],
            "server",
            children=lambda: paged(nodes, self._node_row, lambda node: node.node),
            starts_open=len(self.recording.index.layers) < _FEW_LAYERS and len(nodes) <= _FEW_NODES,
        )
        return [row] if nodes else []

    def _node_row(self, node: NodeChanged) -> TreeRow:
        index, act = self.recording.index, self.workspace.debugger.perform_action
        history = index.nodes[node.node]
        changes = history_until(history, self.recording.upto)
        resume = RunCommand(f"scontrol update NodeName={node.node} State=RESUME", "root")
        if node.state == "up":
            command = UiCommand("Fail this node", lambda: act(FailNode(node.node)))
        else:
            command = UiCommand("Resume this node", lambda: act(resume))

        def change_rows() -> list[TreeRow]:
            recent = changes[-100:]
            return [change_row(index, at, TextSpan(event.state), event.cause) for at, event in recent]

        return TreeRow(
            node.node,
            [
                TextSpan(node.node),
                TextSpan(node.state, "muted" if node.state == "up" else "warning"),
                TextSpan(node.reason, "muted"),
            ],
            tooltip=describe.event(node, index),
            picked=cause_selection(index, node.cause, changes[-1][0]),
            children=change_rows if len(changes) > 1 else None,
            menu=[command] if self.session.is_alive else [],
        )
