"""The editor's tab bar and its pages."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QWidget

from workbench.gui.editor.lexing import language_of
from workbench.gui.editor.page import EditorPage
from workbench.gui.theme import icon
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.labels import plain_tooltip, without_mnemonic
from workbench.gui.widgets.layout import hbox, surface, vbox
from workbench.gui.widgets.placeholder import EmptyState, Placeholder
from workbench.gui.widgets.rows import UiCommand

_MAX_TAB_WIDTH = 18  # In multiples of the font's height.
_ICONS = {
    "lua": ("file-code", "blue"),
    "yaml": ("list-tree", "violet"),
    "conf": ("settings-gear", "slate"),
    "shell": ("terminal", "green"),
    "text": ("file", "muted"),
}


def file_icon(file: str) -> tuple[str, str]:
    """Return the name and the colour role of a file's icon."""
    return _ICONS[language_of(file)]


class TabStrip(QWidget):
    """The tab bar, the menu of the project's files, and the current page."""

    file_chosen = Signal(str)
    close_requested = Signal(object)  # Carries the `EditorPage`.
    view_hidden = Signal()
    page_shown = Signal()

    def __init__(self, find_bar: QWidget) -> None:
        super().__init__()
        self._pages: dict[str, EditorPage] = {}
        self._files: list[str] = []
        self.bar = QTabBar(tabsClosable=True, movable=True, expanding=False, documentMode=True)
        self.bar.setAccessibleName("Open files")
        self.bar.setSelectionBehaviorOnRemove(QTabBar.SelectionBehavior.SelectPreviousTab)
        self.bar.setProperty("files", True)
        self.files_button = tool_button("files", "Open a project file", self._show_files)
        self._empty = Placeholder()
        self._empty.show_state(
            EmptyState("file-code", "No file is open.", UiCommand("Open a file", self._show_files))
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self._empty)
        top = surface("bar")
        hbox(top, self.bar, self.files_button, margins=(0, 0, 4, 1), stretch=self.bar)
        vbox(self, top, find_bar, self._stack, spacing=0, stretch=self._stack)
        self.bar.currentChanged.connect(self._show_current_page)
        self.bar.tabCloseRequested.connect(self._on_close_clicked)

    @property
    def pages(self) -> list[EditorPage]:
        return [self._pages[self.bar.tabData(number)] for number in range(self.bar.count())]

    @property
    def current(self) -> EditorPage | None:
        page = self._stack.currentWidget()
        return None if page is self._empty else cast(EditorPage, page)

    def page_of(self, file: str) -> EditorPage | None:
        return self._pages.get(file)

    def set_files(self, files: list[str]) -> None:
        self._files = sorted(files, key=lambda file: (list(_ICONS).index(language_of(file)), file))

    def add(self, page: EditorPage) -> None:
        self._pages[page.file] = page
        self._stack.addWidget(page)
        number = self.bar.addTab("")
        self.bar.setTabData(number, page.file)
        page.editor.modificationChanged.connect(self._update_labels)
        self._update_labels()
        self._show_current_page()

    def remove(self, page: EditorPage) -> None:
        had_focus = page.isAncestorOf(self.window().focusWidget() or self)
        self.bar.removeTab(self.pages.index(page))
        del self._pages[page.file]
        self._show_current_page()
        if had_focus:
            (self.current or self.files_button).setFocus()
        self._stack.removeWidget(page)
        page.deleteLater()

    def show_page(self, page: EditorPage) -> None:
        self.bar.setCurrentIndex(self.pages.index(page))

    def arrange(self, files: Sequence[str]) -> None:
        """Put the tabs of these files in this order, in the places that they occupy."""
        wanted = iter([self._pages[file] for file in dict.fromkeys(files) if file in self._pages])
        order = [next(wanted) if page.file in files else page for page in self.pages]
        for number, page in enumerate(order):
            self.bar.moveTab(self.pages.index(page), number)

    def step(self, offset: int) -> None:
        if self.bar.count():
            self.bar.setCurrentIndex((self.bar.currentIndex() + offset) % self.bar.count())

    def _show_current_page(self) -> None:
        wanted = self._pages.get(self.bar.tabData(self.bar.currentIndex()), self._empty)
        if wanted is not self._stack.currentWidget():
            self.view_hidden.emit()
            self._stack.setCurrentWidget(wanted)
            self.page_shown.emit()

    def _update_labels(self) -> None:
        for number, page in enumerate(self.pages):
            glyph = _ICONS[language_of(page.file)] if page.path else ("lock", "muted")
            metrics = self.bar.fontMetrics()
            name = metrics.elidedText(
                page.file, Qt.TextElideMode.ElideMiddle, _MAX_TAB_WIDTH * metrics.height()
            )
            self.bar.setTabText(number, without_mnemonic(name) + (" ●" if page.unsaved else ""))
            self.bar.setTabIcon(number, icon(*glyph))
            state = "read-only" if page.path is None else "unsaved" if page.unsaved else "saved"
            self.bar.setTabToolTip(number, plain_tooltip(f"{page.path or page.file} ({state})"))
            self.bar.setAccessibleTabName(number, f"{page.file}, {state}")

    def _on_close_clicked(self, number: int) -> None:
        self.close_requested.emit(self.pages[number])

    def _show_files(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for file in self._files:
            action = menu.addAction(icon(*_ICONS[language_of(file)]), without_mnemonic(file))
            action.triggered.connect(partial(self._on_file_chosen, file))
        menu.popup(self.files_button.mapToGlobal(self.files_button.rect().bottomLeft()))

    def _on_file_chosen(self, file: str) -> None:
        self.file_chosen.emit(file)
        (self.current or self).setFocus()
