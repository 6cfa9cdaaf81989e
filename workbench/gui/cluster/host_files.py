"""The Host files panel."""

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
from workbench.reports import values
from workbench.trace.events import FileChanged, ProjectFileChanged
from workbench.util.text import counted

_MAX_SHOWN_BYTES = 256 * 1024
_MAX_EXPANDED_HOSTS = 4
_ICONS = {"folder": "folder", "link": "file-symlink-file"}


class HostFilesPanel(TreePanel):
    """Shows the files of each simulated host at the displayed moment, with the changed files first."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Host files")
        self._positions: list[int] = []  # These are the positions of the events that changed a file.
        self._roots: dict[str, Inode] = {}
        self._chosen: tuple[str, str] | None = None
        self.content = TextView("File content")
        self.content.setPlaceholderText("Select a file to view it. These files exist only in the simulation.")
        self.body.addWidget(splitter(self.tree, self.content))
        self.recording.replaced.connect(self._roots.clear)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        index = self.recording.index
        positions = self.recording.positions_since(0, (FileChanged, ProjectFileChanged))
        if positions != self._positions:
            self._positions = positions
            self._roots.clear()
        changed: dict[str, dict[str, SelectionTarget]] = {
            host: {} for host in (*(host for host, _ in index.daemons), *index.nodes)
        }
        for position in positions:
            if isinstance(event := index.events[position], FileChanged):
                picked = SelectionTarget(event.call, event=position, place=event.place)
                changed.setdefault(event.host, {})[event.effect.path] = picked
        self._show_content()
        may_start_open = sum(map(bool, changed.values())) <= _MAX_EXPANDED_HOSTS
        rows = paged(list(changed), lambda host: self._host_row(host, changed[host], may_start_open))
        return rows or self.workspace.empty_state("files", "No host has started yet.")

    def _find_inode(self, host: str, path: str) -> Inode | None:
        from workbench.host.fs.from_trace import files_after_events  # Start-up does not need it.

        if host not in self._roots:
            events = [self.recording.events[position] for position in self._positions]
            self._roots[host] = files_after_events(self.recording.index.header.setup, events, host)
        inode: Inode | None = self._roots[host]
        for name in filter(None, path.split("/")):
            inode = inode.children.get(name) if inode else None
        return inode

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
        inode = self._find_inode(host, path)
        if inode is None:
            return TreeRow(
                title, [TextSpan(title, "muted")], "trash", tail=TextSpan("removed", "muted"), picked=picked
            )
        is_folder, entries = inode.kind == "folder", inode.children

        def children_rows() -> list[TreeRow]:
            rows = paged(sorted(entries), lambda name: self._row(host, join(path, name), name))
            return rows or [note_row("empty")]

        return TreeRow(
            title,
            [TextSpan(title)],
            _ICONS.get(inode.kind, "file"),
            tail=None if is_folder else TextSpan(counted(inode.size, "byte"), "muted"),
            tooltip=f"{path}\n{filemode(inode.mode & 0o7777)[1:]} {inode.owner} {inode.group}".rstrip(),
            clipboard_text=path,
            picked=picked,
            children=children_rows if is_folder else None,
            choose=lambda: self._choose(host, path),
        )

    def _choose(self, host: str, path: str) -> None:
        self._chosen = host, path
        self._show_content()

    def _show_content(self) -> None:
        inode = self._find_inode(*self._chosen) if self._chosen and self.recording.trace else None
        self.content.show_text(values.payload_text(bytes(inode.content[:_MAX_SHOWN_BYTES])) if inode else "")
