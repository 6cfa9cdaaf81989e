"""Each simulated host's files as they are at the moment shown, those that changed first."""

from collections.abc import Sequence
from posixpath import join
from stat import filemode

from workbench.gui.panel import TreePanel
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.layout import splitter
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, note_row, paged
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.host.fs.disk import Inode
from workbench.host.fs.from_trace import files_after_events
from workbench.reports import values
from workbench.trace.events import FileChanged, ProjectFileChanged
from workbench.util.text import counted

_SHOWN_BYTES = 256 * 1024
_HOSTS_OPEN_AT_FIRST = 4
_ICONS = {"folder": "folder", "link": "file-symlink-file"}


class HostFilesPanel(TreePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Host files")
        self._positions: list[int] = []  # Of the events that changed a file.
        self._roots: dict[str, Inode] = {}
        self._chosen: tuple[str, str] | None = None
        self.content = TextView("File content")
        self.content.setPlaceholderText("Pick a file to read it. These files exist only in the simulation.")
        self.body.addWidget(splitter(self.tree, self.content))
        self.recording.replaced.connect(self._roots.clear)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        index = self.recording.index
        everywhen = (*index.positions(FileChanged), *index.positions(ProjectFileChanged))
        positions = sorted(at for at in everywhen if at <= self.recording.upto)
        if positions != self._positions:
            self._positions = positions
            self._roots.clear()
        changed: dict[str, dict[str, SelectionTarget]] = {
            host: {} for host in (*(h for h, _ in index.daemons), *index.nodes)
        }
        for at in positions:
            if isinstance(event := index.events[at], FileChanged):
                picked = SelectionTarget(event.call, event=at, place=event.place)
                changed.setdefault(event.host, {})[event.effect.path] = picked
        self._show_content()
        is_small = sum(map(bool, changed.values())) <= _HOSTS_OPEN_AT_FIRST
        rows = paged(list(changed), lambda host: self._host_row(host, changed[host], is_small))
        return rows or self.workspace.empty_state("files", "No host is up yet.")

    def _node(self, host: str, path: str) -> Inode | None:
        if host not in self._roots:
            events = [self.recording.events[at] for at in self._positions]
            self._roots[host] = files_after_events(self.recording.index.header.setup, events, host)
        node: Inode | None = self._roots[host]
        for name in filter(None, path.split("/")):
            node = node.children.get(name) if node else None
        return node

    def _host_row(self, host: str, changed: dict[str, SelectionTarget], may_start_open: bool) -> TreeRow:
        def children() -> list[TreeRow]:
            rows = paged(sorted(changed), lambda path: self._row(host, path, path, changed[path]))
            return [*rows, self._row(host, "/", "All files")]

        tail = TextSpan(f"{len(changed):,} changed", "changed") if changed else None
        starts_open = may_start_open and bool(changed)
        return TreeRow(
            host, [TextSpan(host, bold=True)], "server", tail=tail, children=children, starts_open=starts_open
        )

    def _row(self, host: str, path: str, title: str, picked: SelectionTarget | None = None) -> TreeRow:
        node = self._node(host, path)
        if node is None:
            return TreeRow(
                title, [TextSpan(title, "muted")], "trash", tail=TextSpan("removed", "muted"), picked=picked
            )
        is_folder, names = node.kind == "folder", node.children

        def inside() -> list[TreeRow]:
            rows = paged(sorted(names), lambda name: self._row(host, join(path, name), name))
            return rows or [note_row("empty")]

        return TreeRow(
            title,
            [TextSpan(title)],
            _ICONS.get(node.kind, "file"),
            tail=None if is_folder else TextSpan(counted(node.size, "byte"), "muted"),
            tooltip=f"{path}\n{filemode(node.mode & 0o7777)[1:]} {node.owner}",
            clipboard_text=path,
            picked=picked,
            children=inside if is_folder else None,
            choose=lambda: self._choose(host, path),
        )

    def _choose(self, host: str, path: str) -> None:
        self._chosen = host, path
        self._show_content()

    def _show_content(self) -> None:
        node = self._node(*self._chosen) if self._chosen and self.recording.trace else None
        self.content.show_text(values.payload_text(bytes(node.content[:_SHOWN_BYTES])) if node else "")
