"""The timeline panel."""

from PySide6.QtCore import QRegularExpression, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QRegularExpressionValidator
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import Selection
from workbench.gui.theme import icon
from workbench.gui.theme.buttons import tool_button
from workbench.gui.timeline import style
from workbench.gui.timeline.canvas import TimelineCanvas
from workbench.gui.timeline.legend import Legend
from workbench.gui.timeline.minimap import Minimap
from workbench.gui.timeline.search import SpanSearch
from workbench.gui.timeline.table_view import SpanTable
from workbench.gui.timeline.viewport import Viewport
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox, surface, vbox
from workbench.gui.widgets.placeholder import EmptyState, Placeholder
from workbench.gui.widgets.rows import UiCommand
from workbench.reports.timeline.chart import Chart

# Each batch takes about 20 ms, and the window handles input between batches.
_EVENTS_PER_BATCH = 5_000
_SEARCHED_PER_BATCH = 2_000
_BUSY_REFRESH_MS = 100


class TimelinePanel(QWidget):
    """The lanes, with a search box, a job filter, a minimap and a table view."""

    activated = Signal(int)  # Carries the id of the call that the user double-clicked.

    def __init__(self, recording: Recording, selection: Selection, run: UiCommand | None = None) -> None:
        """`run` is the command that the panel offers before the first run."""
        super().__init__()
        self._recording, self._selection, self._run = recording, selection, run
        self._search: SpanSearch | None = None
        self.time_view = Viewport(recording, self)
        self.canvas = TimelineCanvas(recording, self.time_view)
        self.table = SpanTable(recording, self.time_view)
        self.minimap = Minimap(self.time_view)
        self.placeholder = Placeholder()
        self.query = self._make_field("Search", "search", 10)
        self.job = self._make_field("All jobs", "filter", 7)
        self.job.setAccessibleName("Show only this job")
        self.job.setToolTip("Type a job id to show only that job")
        self.job.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,9}"), self))
        self.count = plain_label(tone="muted")
        self.compress_button = tool_button(
            "fold", "Fold the gaps in which no hook runs", self._on_compress_toggled, checked=True
        )
        self.table_button = tool_button("list-flat", "Show as a table", self._refresh, checked=False)
        self.show_all_button = tool_button("screen-full", "Show the whole run (0)", self.time_view.show_all)
        self.legend_button = tool_button("question", "Show the legend", self._show_legend)
        self._stack = QStackedWidget()
        self._build_layout()
        self._read_timer = QTimer(self, singleShot=True, interval=0)
        self._read_timer.timeout.connect(self._read_batch)
        self._refresh_timer = QTimer(self, singleShot=True, interval=_BUSY_REFRESH_MS)
        self._refresh_timer.timeout.connect(self._refresh)
        for source in (self.canvas, self.table):
            source.picked.connect(self._pick)
        self.canvas.activated.connect(self._activate)
        self.canvas.search_requested.connect(self.query.setFocus)
        self.table.span_activated.connect(self._activate)
        self.query.textChanged.connect(self._on_query)
        self.job.textChanged.connect(self._rebuild)
        selection.changed.connect(self._on_selection)
        recording.replaced.connect(self._rebuild)
        recording.extended.connect(self._read_batch)
        recording.clock_moved.connect(self._on_clock)
        recording.cursor_moved.connect(self._on_cursor)
        self._rebuild()

    def sizeHint(self) -> QSize:
        return QSize(60, 16) * self.fontMetrics().height()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        field = self.focusWidget()
        if isinstance(field, QLineEdit) and event.key() == Qt.Key.Key_Escape:
            field.clear()
            self.setFocus()
        elif field is self.query and self._search and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            backwards = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            if (span := self._search.next_match(self.canvas.selected, backwards)) is not None:
                self._pick(span)
                self.canvas.reveal(span)
        else:
            super().keyPressEvent(event)

    def _make_field(self, hint: str, glyph: str, width: int) -> QLineEdit:
        field = QLineEdit(placeholderText=hint, clearButtonEnabled=True)
        field.addAction(icon(glyph, "muted"), QLineEdit.ActionPosition.LeadingPosition)
        field.setAccessibleName(f"{hint} the timeline")
        field.setMaximumSize(self.fontMetrics().height() * width, self.fontMetrics().height() + 8)
        return field

    def _build_layout(self) -> None:
        bar = surface("bar")
        row = hbox(bar, margins=(4, 1, 4, 1), spacing=4)
        buttons = (self.show_all_button, self.compress_button, self.table_button, self.legend_button)
        for widget in (self.query, self.count, self.job, self.minimap, *buttons):
            row.addWidget(widget, 2 if widget is self.minimap else isinstance(widget, QLineEdit))
        for page in (self.placeholder, self.canvas, self.table):
            page.setMinimumHeight(self.fontMetrics().height() * 3)
            self._stack.addWidget(page)
        vbox(self, bar, self._stack, spacing=0, stretch=self._stack)

    def _rebuild(self) -> None:
        self.table.spans.show(())
        self.canvas.reset()
        self.time_view.chart = Chart(self._recording.index, int(self.job.text()) if self.job.text() else None)
        self.time_view.show_all()
        self._on_query()
        self._refresh()
        self._on_selection(None)

    def _on_query(self) -> None:
        self._search = (
            SpanSearch(self.time_view.chart, self.query.text()) if self.query.text().strip() else None
        )
        self.canvas.matches_search = self._search.matches if self._search else None
        self._read_batch()

    def _read_batch(self) -> None:
        chart, search = self.time_view.chart, self._search
        self.time_view.read(_EVENTS_PER_BATCH)
        if search:
            search.read(_SEARCHED_PER_BATCH)
        if not (chart.has_unread or (search and search.has_unread)):
            self._refresh()
            return
        self._read_timer.start()
        if not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _refresh(self) -> None:
        chart, recording = self.time_view.chart, self._recording
        shown: QWidget = self.table if self.table_button.isChecked() else self.canvas
        if not chart.spans:
            shown = self.placeholder
            self.placeholder.show_state(self._empty_state())
        self._stack.setCurrentWidget(shown)
        self.setFocusProxy(self.query if shown is self.placeholder else shown)
        self.table.spans.show(self._search.found if self._search else chart.spans)
        self.canvas.lay_out()
        self._show_selected(style.span_of(chart, self._selection.picked) if recording.trace else None)
        self._on_clock()

    def _empty_state(self) -> EmptyState:
        if self._recording.trace is None:
            return EmptyState(
                "pulse", "No run yet. Hook calls and jobs appear here as they happen.", self._run
            )
        if self.time_view.chart.has_unread:
            return EmptyState("loading", "Reading the trace…")
        if self.job.text():
            return EmptyState(
                "filter",
                f"There are no events for job {self.job.text()}.",
                UiCommand("Show all jobs", self.job.clear),
            )
        ended = self._recording.index.ended
        return EmptyState(
            "pulse", "The run did not call any hooks." if ended else "Waiting for the first hook…"
        )

    def _on_clock(self) -> None:
        self.time_view.follow_now()
        for widget in (self.canvas.viewport(), self.table.viewport(), self.minimap):
            widget.update()

    def _on_cursor(self) -> None:
        if self._recording.cursor is not None:
            self.time_view.reveal(self._recording.now_us, self._recording.now_us)

    def _on_compress_toggled(self) -> None:
        self.time_view.set_compressed(self.compress_button.isChecked())

    def _pick(self, span: int | None) -> None:
        if span is None:
            self._selection.clear(self)
        else:
            self._selection.pick(style.span_selection(self._recording.index, span), self)

    def _activate(self, span: int) -> None:
        if (call := style.span_selection(self._recording.index, span).call) is not None:
            self.activated.emit(call)

    def _on_selection(self, origin: object) -> None:
        span = style.span_of(self.time_view.chart, self._selection.picked)
        self._show_selected(span)
        if origin is not self and span is not None:
            self.canvas.reveal(span)

    def _show_selected(self, span: int | None) -> None:
        if span != self.canvas.selected:
            self.canvas.selected = span
            self.table.reveal(span)
            description = (
                "" if span is None else style.title(self.time_view.chart, span, self._recording.upto)
            )
            self.canvas.setAccessibleDescription(description)
        self.count.setText(self._search.summary(span) if self._search else "")
        self.count.setVisible(self._search is not None)
        self.canvas.viewport().update()

    def _show_legend(self) -> None:
        Legend(self).pop_up_from(self.legend_button)
