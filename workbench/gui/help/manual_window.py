"""The window that shows the bundled manual. It needs no network."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QLineEdit, QTextBrowser, QWidget

from workbench.gui.help.page_text import readable_markdown
from workbench.gui.theme import color, current_theme
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.layout import hbox, splitter, vbox
from workbench.gui.widgets.row_tree import RowTree
from workbench.gui.widgets.rows import TextSpan, TreeRow, note_row
from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import is_scenario_file
from workbench.util.bundled import MANUAL

_INDEX = "README.md"
_PAGE_LINK = re.compile(r"\[([^\]]+)\]\(([^)#:]+\.md)\)")


class ManualWindow(QWidget):
    """Shows one page of the manual, beside a list of pages that can be searched."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Manual")
        self.page = ""
        self._visited: list[tuple[str, int]] = []  # Each earlier page, with its scroll position.
        self.query = QLineEdit(placeholderText="Search the manual")
        self.query.setAccessibleName("Search the manual")
        self.pages = RowTree("Pages")
        self.text = QTextBrowser(openLinks=False)
        self.text.setAccessibleName("Manual page")
        side = QWidget()
        back = tool_button("arrow-left", "Back (Alt+Left)", self._go_back)
        vbox(side, hbox(None, back, self.query, margins=(4, 4, 4, 0)), self.pages, stretch=self.pages)
        vbox(self, splitter(side, self.text, (230, 870)))
        wanted = QSize(70, 48) * self.fontMetrics().height()
        self.resize(wanted.boundedTo(self.screen().availableSize() * 0.9))
        self.query.textChanged.connect(self._list_pages)
        self.query.returnPressed.connect(self._find_next)
        self.text.anchorClicked.connect(self._follow_link)
        current_theme().changed.connect(self._render_again)
        keys = {"Esc": self.close, "Alt+Left": self._go_back, "Ctrl+F": self.query.setFocus}
        for key, command in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(command)
        self._list_pages()

    def show_page(self, page: str, heading: str = "", text: str = "") -> None:
        """Show a page, at the heading that has this link name, or else at the first match of `text`."""
        if self.page:
            self._visited.append((self.page, self.text.verticalScrollBar().value()))
        self._render(page)
        document = self.text.document()
        headings = (block for block in _blocks(document) if block.blockFormat().headingLevel())
        block = next((block for block in headings if heading in _link_names(block.text())), None)
        cursor = QTextCursor(block) if block else document.find(text)
        if not cursor.isNull():
            self.text.setTextCursor(cursor)
            bar = self.text.verticalScrollBar()
            bar.setValue(bar.value() + self.text.cursorRect().top() - self.fontMetrics().height())

    def _render(self, page: str) -> None:
        self.page = page
        document = QTextDocument(self.text)
        document.setDefaultFont(self.text.font())
        document.setBaseUrl(QUrl.fromLocalFile(str(MANUAL / page)))
        document.setMarkdown(readable_markdown(_read(page)))
        document.setDocumentMargin(16)
        _style(document, (MANUAL / page).parent, self.text.viewport().width() - 60, self.devicePixelRatioF())
        old = self.text.document()
        is_ours = old.parent() is self.text
        self.text.setDocument(document)
        if is_ours:
            old.deleteLater()
        document.documentLayout().blockBoundingRect(document.lastBlock())  # This completes the layout.
        self.pages.reveal([page])

    def _render_again(self) -> None:
        if self.page:
            self._render(self.page)

    def _go_back(self) -> None:
        if self._visited:
            page, position = self._visited.pop()
            self._render(page)
            self.text.verticalScrollBar().setValue(position)

    def _follow_link(self, url: QUrl) -> None:
        if url.scheme() in ("http", "https"):
            QDesktopServices.openUrl(url)
            return
        target = ((MANUAL / self.page).parent / url.path() if url.path() else MANUAL / self.page).resolve()
        if target.suffix == ".md" and target.is_file() and target.is_relative_to(MANUAL.resolve()):
            self.show_page(str(target.relative_to(MANUAL.resolve())), url.fragment())

    def _list_pages(self) -> None:
        wanted = self.query.text().strip()
        titles = {_INDEX: "Contents"} | {page: title for title, page in _PAGE_LINK.findall(_read(_INDEX))}
        counts = {page: _read(page).lower().count(wanted.lower()) if wanted else 0 for page in titles}
        rows = [
            TreeRow(
                page,
                [TextSpan(titles[page])],
                tail=TextSpan(str(counts[page] or ""), "muted"),
                choose=partial(self.show_page, page, text=wanted),
            )
            for page in sorted(titles, key=lambda page: -counts[page])
            if counts[page] or not wanted
        ]
        self.pages.show_rows(rows or [note_row("No page contains this text.")])

    def _find_next(self) -> None:
        """Go to the next match on this page, or else to the next page that has one."""
        wanted = self.query.text().strip()
        pages = [item.row.key for item in self.pages.shown_items() if isinstance(item.row.key, str)]
        if wanted and pages and not self.text.find(wanted):
            position = pages.index(self.page) + 1 if self.page in pages else 0
            self.show_page(pages[position % len(pages)], text=wanted)


def show_manual(workspace: Workspace, page: str = _INDEX, heading: str = "") -> None:
    manual = workspace.window.findChild(ManualWindow) or ManualWindow(workspace.window)
    manual.show()
    manual.show_page(page, heading)
    manual.raise_()
    manual.activateWindow()
    manual.text.setFocus()


def show_help_for_context(workspace: Workspace) -> None:
    """Show the reference for the hook or file at the cursor, or for the selected call, or the contents."""
    editor, call = workspace.editor, workspace.selected_call()
    view = editor.view if editor.view and editor.view.hasFocus() else None
    hook = editor.function_at_cursor() if view else call.started.hook if call else ""
    header = workspace.project.header
    for declaration in header.declarations if header else ():
        page = f"reference/plugins/{declaration.kind.replace('_', '-')}.md"
        if any(known.name == hook for known in declaration.hooks) and (MANUAL / page).is_file():
            show_manual(workspace, page, _link_name(hook))
            return
    if view and is_scenario_file(view.file):
        show_manual(workspace, "reference/scenarios.md")
    elif view and view.file in ("slurm.conf", "resources.yaml"):
        show_manual(workspace, "reference/configuration.md", _link_name(view.file))
    else:
        show_manual(workspace)


def _read(page: str) -> str:
    return (MANUAL / page).read_text("utf-8")


def _link_name(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _link_names(heading: str) -> tuple[str, str]:
    """Return the names that lead to a heading. A hook's heading is also found without its parameters."""
    return _link_name(heading), _link_name(heading.partition("(")[0])


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return (document.findBlockByNumber(number) for number in range(document.blockCount()))


def _style(document: QTextDocument, folder: Path, width: int, pixel_ratio: float) -> None:
    """Add the spacing and colours that Qt's Markdown reader leaves out, and fit images to the width."""
    for frame in document.rootFrame().childFrames():
        if isinstance(frame, QTextTable):
            table = frame.format()
            table.setCellPadding(5)
            table.setBorder(1)
            table.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            table.setBorderCollapse(True)
            table.setBorderBrush(color("border"))
            table.setBottomMargin(10)
            frame.setFormat(table)
    for block in _blocks(document):
        cursor, layout = QTextCursor(block), block.blockFormat()
        if layout.headingLevel():
            layout.setTopMargin(14)
            layout.setBottomMargin(6)
        elif layout.hasProperty(QTextFormat.Property.BlockCodeLanguage):
            layout.setBackground(color("window"))
        cursor.setBlockFormat(layout)
        for piece in block.textFormats() if "\ufffc" in block.text() else ():
            if piece.format.isImageFormat():
                image = piece.format.toImageFormat()
                picture = QImage(str(folder / image.name()))
                image.setWidth(min(picture.width(), width))
                pixels = round(image.width() * pixel_ratio)  # Qt's own scaling makes small text unreadable.
                picture = picture.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
                image.setName(str(folder / image.name()))
                url = document.baseUrl().resolved(QUrl(image.name()))
                document.addResource(QTextDocument.ResourceType.ImageResource, url, picture)
                cursor.setPosition(block.position() + piece.start)
                cursor.movePosition(QTextCursor.MoveOperation.Right, QTextCursor.MoveMode.KeepAnchor)
                cursor.setCharFormat(image)
