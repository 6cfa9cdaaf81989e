"""The dock widgets that hold the panels, with their default layout and their saved layout."""

from collections.abc import Callable, Sequence
from typing import Generic, Literal, cast

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetrics, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabBar, QTabWidget, QVBoxLayout, QWidget

from workbench.gui.main_window.panel_registry import PANELS, DockSlot, P, PanelEntry, reviews_requests
from workbench.gui.theme import mono_font
from workbench.gui.widgets.layout import surface
from workbench.gui.workspace import Workspace
from workbench.slurm.declarations import PluginDeclaration

_Area = Qt.DockWidgetArea
TitleStyle = Literal["bar", "tab", "none"]
_LAYOUT_VERSION = 1
_SLOT_HEIGHTS: dict[_Area, dict[DockSlot, float]] = {  # Each is a fraction of the area's height.
    _Area.LeftDockWidgetArea: {"cluster": 0.42, "jobs": 0.58},
    _Area.RightDockWidgetArea: {"call": 0.46, "values": 0.3, "threads": 0.24},
    _Area.BottomDockWidgetArea: {"timeline": 0.63, "output": 0.37},
}
# Each width is a fraction of the window's width, and the least width in line heights.
_SLOT_WIDTHS: dict[DockSlot, tuple[float, int]] = {"jobs": (0.185, 15), "call": (0.275, 22)}
_SECONDARY_SLOTS: tuple[DockSlot, ...] = ("cluster", "values", "threads")
_MIN_CODE_LINES = 18
_MIN_EDITOR_SHARE = 0.4  # Of the window's width.
_MAX_BOTTOM_SHARE = 0.48  # In a tall window, the editor gets the rest.
# These heights are in lines of the window's font.
_TALL_WINDOW_LINES = 58  # From this height on, the left panels fit above the timeline.
_SHORT_WINDOW_LINES = 42  # Below this height, only one group of tabs fits below the editor.
_MIN_BOTTOM_LINES = 13
_BARS_LINES = 12.3  # The menu bar, toolbar and status bar, and the editor's tabs, scroll bar and notice.


class Dock(QDockWidget, Generic[P]):
    """A dock that builds its panel when the panel is first shown or used."""

    def __init__(self, entry: PanelEntry[P], workspace: Workspace) -> None:
        super().__init__(entry.title)
        self.entry, self._workspace = entry, workspace
        self._panel: P | None = None
        self._title: TitleStyle = "bar"
        self.setObjectName(entry.name)
        self.setAccessibleName(entry.title)
        self.setWidget(surface("base"))

    @property
    def panel(self) -> P:
        if self._panel is None:
            filler, self._panel = self.widget(), self.entry.widget(self._workspace)
            self.setWidget(self._panel)
            self._panel.show()
            if filler:
                filler.deleteLater()
        return self._panel

    @property
    def is_in_front(self) -> bool:
        """Whether the user can see the dock. Qt moves one behind a tab off screen, but calls it visible."""
        return self.isVisible() and (self.isFloating() or self.geometry().right() >= 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._panel is None:  # Widgets must not be replaced during a paint.
            QTimer.singleShot(0, self, lambda: self.panel)

    def bring_up(self, focus: bool = True) -> P:
        """Show the dock in front of its neighbours, and return its panel."""
        self.show()
        self.raise_()
        if focus:
            self.activateWindow()
            self.panel.setFocus(Qt.FocusReason.ShortcutFocusReason)
        return self.panel

    def show_title(self, style: TitleStyle) -> None:
        if style == self._title:
            return
        self._title, old = style, self.titleBarWidget()
        new = _single_tab_title(self) if style == "tab" else _empty_title() if style == "none" else None
        self.setTitleBarWidget(new)  # type: ignore[arg-type]
        if old:
            old.deleteLater()


def _empty_title() -> QWidget:
    """Return a title bar of height 0. Without a layout its size hint would be -1, and Qt 6.8 would warn."""
    title = QWidget()
    QVBoxLayout(title).setContentsMargins(0, 0, 0, 0)
    return title


def _single_tab_title(dock: QDockWidget) -> QTabBar:
    """Return a title bar that looks like the tabs of the other docks."""
    bar = QTabBar(expanding=False)
    bar.setAccessibleName(dock.windowTitle())
    bar.addTab(dock.windowTitle())
    bar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    bar.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)  # Dragging it moves the dock.
    return bar


class Docks(QObject):
    """Creates the docks of one window, and arranges, sizes and saves them.

    There are two layouts, which are saved separately. Normally the output panels are below the timeline. In
    the merged layout, they are tabs next to it. That suits the tall Verdict panel, and a very short window.
    """

    rearranged = Signal()

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._preferences = window, workspace.preferences
        self._unlocked = False
        self.is_merged = self._is_short()
        self._declarations: Sequence[PluginDeclaration] = ()
        self.all = [Dock(entry, workspace) for entry in PANELS]
        self._title_timer = QTimer(self, singleShot=True, interval=0)
        self._title_timer.timeout.connect(self._update_titles)
        window.setDockOptions(
            QMainWindow.DockOption.AllowNestedDocks | QMainWindow.DockOption.AllowTabbedDocks
        )
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDocumentMode(True)
        self._place_default()
        self._restore_layout()
        for dock in self.all:
            for signal in (dock.visibilityChanged, dock.topLevelChanged, dock.dockLocationChanged):
                signal.connect(self._schedule_title_update)
        self._update_titles()

    def of(self, panel_class: Callable[[Workspace], P]) -> Dock[P]:
        """Return the dock that holds the panel of this class."""
        return next(cast(Dock[P], dock) for dock in self.all if dock.entry.widget is panel_class)

    def arrange_for(self, declarations: Sequence[PluginDeclaration]) -> None:
        """Show the layout and the panels that suit a project with these plugins."""
        self._declarations = declarations
        is_merged = self._is_short() or any(map(reviews_requests, declarations))
        if is_merged != self.is_merged:
            self.save_layout()
            self.is_merged = is_merged
            self._remove_all()
            self._place_default()
            self._restore_layout()
        self._show_relevant_panels()

    def save_layout(self) -> None:
        state = bytes(self._window.saveState(_LAYOUT_VERSION).data())
        if self.is_merged:
            self._preferences.values.merged_docks = state
        else:
            self._preferences.values.docks = state

    def reset(self) -> None:
        self._remove_all()
        self._preferences.values.fit_timeline = True
        self.is_merged = self._is_short() or any(map(reviews_requests, self._declarations))
        self._place_default()
        self._apply_default_sizes()
        self._show_relevant_panels()

    def _remove_all(self) -> None:
        for dock in self.all:
            dock.setFloating(False)
            self._window.removeDockWidget(dock)

    def _restore_layout(self) -> None:
        settings = self._preferences.values
        state = settings.merged_docks if self.is_merged else settings.docks
        if self._window.restoreState(state, _LAYOUT_VERSION):
            self._place_unsaved_docks(state)
            QTimer.singleShot(0, self, self._make_room_for_editor)
        else:
            self._apply_default_sizes()

    def _make_room_for_editor(self) -> None:
        """Use the default sizes if the saved ones, which may be from a larger screen, squeeze the editor."""
        editor = self._window.centralWidget()
        if editor and editor.width() < _MIN_EDITOR_SHARE * self._window.width():
            self._apply_default_sizes()

    def _show_relevant_panels(self) -> None:
        """Close the panels that were opened for another project, so that they do not cover the timeline."""
        self.in_slot("timeline")[0].raise_()
        layers, project, *_ = self.in_slot("cluster")
        (project if any(map(reviews_requests, self._declarations)) else layers).raise_()
        for dock in self.all:
            is_relevant = dock.entry.shown_for
            if is_relevant and any(map(is_relevant, self._declarations)):
                dock.bring_up(focus=False)
            elif not dock.entry.shown_by_default and dock.entry.slot == "timeline":
                dock.hide()

    def toggle_wide_bottom(self) -> None:
        """Switch the timeline between its normal width and the full width of the window."""
        window, bottom = self._window, _Area.BottomDockWidgetArea
        is_wide = window.corner(Qt.Corner.BottomRightCorner) == bottom
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea if is_wide else bottom)
        window.setCorner(Qt.Corner.BottomLeftCorner, self._left_corner_area() if is_wide else bottom)
        # In a short window, only one panel on each side fits above a wide timeline.
        if is_wide or not self._is_tall():
            for slot in _SECONDARY_SLOTS:
                for dock in self.in_slot(slot):
                    dock.setVisible(is_wide and dock.entry.shown_by_default)
                self.in_slot(slot)[0].raise_()
        self._apply_default_sizes()

    def fit_bottom_panels(self) -> None:
        self._resize(self._heights(_Area.BottomDockWidgetArea), Qt.Orientation.Vertical)

    def _left_corner_area(self) -> _Area:
        return _Area.BottomDockWidgetArea if self._is_tall() else _Area.LeftDockWidgetArea

    def _is_tall(self) -> bool:
        return self._window.height() > self._window.fontMetrics().height() * _TALL_WINDOW_LINES

    def _is_short(self) -> bool:
        return self._window.height() < self._window.fontMetrics().height() * _SHORT_WINDOW_LINES

    def set_unlocked(self, unlocked: bool) -> None:
        """Show or hide the title bars with which the user can move and close the docks."""
        self._unlocked = unlocked
        self._update_titles()

    def _place_default(self) -> None:
        window = self._window
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        window.setCorner(Qt.Corner.BottomLeftCorner, self._left_corner_area())
        for area, shares in _SLOT_HEIGHTS.items():
            slots = list(filter(self.in_slot, shares))
            for slot in slots:
                window.addDockWidget(area, self.in_slot(slot)[0], Qt.Orientation.Vertical)
            for slot in slots:
                first, *others = self.in_slot(slot)
                for dock in others:
                    window.tabifyDockWidget(first, dock)
                for dock in (first, *others):
                    dock.setVisible(dock.entry.shown_by_default)
                first.raise_()

    def _place_unsaved_docks(self, state: bytes) -> None:
        """Put each dock that the saved layout does not know next to the first dock of its slot."""
        for dock in self.all:
            first = self.in_slot(self._slot_of(dock))[0]
            # Qt has no query for this. It stores the name of each dock as UTF-16.
            is_saved = dock.entry.name.encode("utf-16-be") in state
            if not is_saved and dock is not first and not first.isFloating():
                self._window.tabifyDockWidget(first, dock)
                dock.setVisible(dock.entry.shown_by_default)

    def _apply_default_sizes(self) -> None:
        for area in _SLOT_HEIGHTS:
            self._resize(self._heights(area), Qt.Orientation.Vertical)
        width, line = self._window.width(), self._window.fontMetrics().height()
        widths = {
            slot: max(round(share * width), least * line) for slot, (share, least) in _SLOT_WIDTHS.items()
        }
        self._resize(widths, Qt.Orientation.Horizontal)
        self.rearranged.emit()

    def _heights(self, area: _Area) -> dict[DockSlot, int]:
        window = self._window
        available = window.height() * 0.9  # The menu bar, toolbar and status bar take the rest.
        if area == _Area.LeftDockWidgetArea and window.corner(Qt.Corner.BottomLeftCorner) != area:
            available -= self._bottom_height()
        if area == _Area.BottomDockWidgetArea:
            available = self._bottom_height()
        shares = {slot: share for slot, share in _SLOT_HEIGHTS[area].items() if self.in_slot(slot)}
        return {slot: round(share / sum(shares.values()) * available) for slot, share in shares.items()}

    def _bottom_height(self) -> float:
        height, line = self._window.height(), self._window.fontMetrics().height()
        spare = height - _BARS_LINES * line - _MIN_CODE_LINES * QFontMetrics(mono_font()).lineSpacing()
        return max(min(spare, height * _MAX_BOTTOM_SHARE), _MIN_BOTTOM_LINES * line)

    def _resize(self, sizes: dict[DockSlot, int], direction: Qt.Orientation) -> None:
        self._window.resizeDocks([self.in_slot(slot)[0] for slot in sizes], list(sizes.values()), direction)

    def in_slot(self, slot: DockSlot) -> list[Dock[QWidget]]:
        return [dock for dock in self.all if self._slot_of(dock) == slot]

    def _slot_of(self, dock: Dock[QWidget]) -> DockSlot:
        return "timeline" if self.is_merged and dock.entry.slot == "output" else dock.entry.slot

    def _schedule_title_update(self) -> None:
        self._title_timer.start()

    def _update_titles(self) -> None:
        for dock in self.all:
            has_tab = any(not other.isHidden() for other in self._window.tabifiedDockWidgets(dock))
            if self._unlocked or dock.isFloating():
                dock.show_title("bar")
            else:
                dock.show_title("tab" if dock.entry.has_title and not has_tab else "none")
        for bar in self._window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            bar.setExpanding(False)
            bar.setElideMode(Qt.TextElideMode.ElideNone)  # Tabs that do not fit are scrolled instead.
            bar.setAccessibleName("Panels")
        self.rearranged.emit()
