"""The layer tree: each resource's use against its total, who holds it, and the nodes."""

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

Known = tuple[LayerRecord, LayerChanged]
_FEW_LAYERS, _MANY_LAYERS = 5, 40  # Up to so many, holders and inner layers show at once.
_FEW_NODES = 8


def _amount(count: int | None) -> str:
    """A pool counts bytes, and a row has no room for thirteen digits. Its tooltip has them all."""
    if count is None:
        return "∞"
    for size, unit in ((10**15, "P"), (10**12, "T"), (10**9, "G"), (10**6, "M")):
        if count >= size:
            return f"{count / size:.4g}{unit}"
    return str(count)


class LayersPanel(TreePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Layers")

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        resources: defaultdict[str, list[Known]] = defaultdict(list)
        for layer in self.recording.index.layers.values():
            if now := layer.history.at(self.recording.upto):
                resources[layer.resource].append((layer, now))
        rows = [self._resource_row(name, layers) for name, layers in resources.items()]
        rows += self._daemon_rows() + self._nodes_rows()
        return rows or self.workspace.empty_state("layers", "No resources or nodes yet.")

    def _resource_row(self, name: str, layers: list[Known]) -> TreeRow:
        first = layers[0][1]
        if not first.layer:
            return self._layer_row(layers[0], {})
        below: defaultdict[str, list[Known]] = defaultdict(list)
        names = {now.layer for _, now in layers}
        for known in layers:
            below[known[1].parent if known[1].parent in names else ""].append(known)
        return TreeRow(
            ("resource", name),
            [TextSpan(name, bold=True), TextSpan(first.mode, "muted")],
            "layers",
            children=lambda: self._layer_rows(below[""], below),
            starts_open=True,
        )

    def _layer_rows(self, layers: list[Known], below: dict[str, list[Known]]) -> list[TreeRow]:
        return paged(layers, lambda known: self._layer_row(known, below), lambda known: known[1].layer)

    def _layer_row(self, known: Known, below: dict[str, list[Known]]) -> TreeRow:
        layer, now = known
        index, upto = self.recording.index, self.recording.upto
        inner = below.get(now.layer, [])
        position = layer.history.positions[len(layer.history.until(upto)) - 1]
        return TreeRow(
            ("layer", now.resource, now.layer),
            [
                TextSpan(now.layer or now.resource, "muted" if now.disabled else "text", bold=not now.layer),
                TextSpan("disabled", "warning") if now.disabled else TextSpan(now.nodes or "", "muted"),
                TextSpan("" if now.layer else now.mode, "muted"),
            ],
            "circle-slash" if now.disabled else "" if now.layer else "layers",
            "warning" if now.disabled else "muted",
            tail=TextSpan(f"{_amount(now.used)}/{_amount(now.total)}"),
            fill=now.used / now.total if now.total else 0,
            tooltip=describe.event(now, index),
            picked=cause_selection(index, now.cause, position, now.job),
            children=(lambda: self._layer_rows(inner, below) + self._holder_rows(layer, bool(inner)))
            if inner or now.used
            else None,
            starts_open=len(index.layers) < (_MANY_LAYERS if inner else _FEW_LAYERS),
        )

    def _holder_rows(self, layer: LayerRecord, has_inner: bool) -> list[TreeRow]:
        holders = layer.holders(self.recording.upto)

        def holder_row(job: int) -> TreeRow:
            submitted = self.recording.index.jobs[job].submitted
            spans = [TextSpan(f"job {job}"), TextSpan(submitted.user if submitted else "", "muted")]
            return TreeRow(
                job,
                spans,
                tail=TextSpan(f"holds {_amount(holders[job])}", "muted"),
                picked=SelectionTarget(job=job),
            )

        def rows() -> list[TreeRow]:
            return paged(list(holders), holder_row, "job {}".format)

        if has_inner and holders:  # Its inner layers name the same jobs.
            return [
                TreeRow(
                    "holders",
                    [TextSpan("Held by", "muted")],
                    tail=TextSpan(str(len(holders)), "muted"),
                    children=rows,
                )
            ]
        return rows()

    def _daemon_rows(self) -> list[TreeRow]:
        """Only those that do not run: that is news."""
        index, upto = self.recording.index, self.recording.upto
        rows = []
        for history in index.daemons.values():
            if (now := history.at(upto)) and now.state not in ("running", "starting"):
                rows.append(
                    TreeRow(
                        (now.host, now.daemon),
                        [TextSpan(now.daemon, bold=True), TextSpan(now.state, "error")],
                        "server-process",
                        "error",
                        tooltip=describe.event(now, index),
                        picked=cause_selection(
                            index, now.cause, history.positions[len(history.until(upto)) - 1]
                        ),
                    )
                )
        return rows

    def _nodes_rows(self) -> list[TreeRow]:
        upto = self.recording.upto
        nodes = [now for history in self.recording.index.nodes.values() if (now := history.at(upto))]
        states = Counter(node.state for node in nodes)
        unwell = ", ".join(f"{count} {state}" for state, count in states.items() if state != "up")
        row = TreeRow(
            "nodes",
            [
                TextSpan("Nodes", bold=True),
                TextSpan(f"{states['up']} up", "muted"),
                TextSpan(unwell, "warning"),
            ],
            "server",
            children=lambda: paged(nodes, self._node_row, lambda node: node.node),
            starts_open=len(self.recording.index.layers) < _FEW_LAYERS and len(nodes) <= _FEW_NODES,
        )
        return [row] if nodes else []

    def _node_row(self, node: NodeChanged) -> TreeRow:
        index, act = self.recording.index, self.workspace.debugger.act
        history = index.nodes[node.node]
        changes = history_until(history, self.recording.upto)
        resume = RunCommand(f"scontrol update NodeName={node.node} State=RESUME", "root")
        if node.state == "up":
            command = UiCommand("Fail this node", lambda: act(FailNode(node.node)))
        else:
            command = UiCommand("Resume this node", lambda: act(resume))
        return TreeRow(
            node.node,
            [
                TextSpan(node.node),
                TextSpan(node.state, "muted" if node.state == "up" else "warning"),
                TextSpan(node.reason, "muted"),
            ],
            tooltip=describe.event(node, index),
            picked=cause_selection(index, node.cause, changes[-1][0]),
            children=(lambda: [change_row(index, at, TextSpan(e.state), e.cause) for at, e in changes[-100:]])
            if len(changes) > 1
            else None,
            menu=[command] if self.session.is_alive else [],
        )
