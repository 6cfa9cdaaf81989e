"""The item delegate of a `RowTree`."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractItemModel, QEvent, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QHelpEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QAbstractItemView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QToolTip

from workbench.gui.theme import color, icon, mono_font
from workbench.gui.widgets.labels import plain_tooltip
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand

Index = QModelIndex | QPersistentModelIndex
_GAP = 6
_MAX_SPAN_LENGTH = 500  # No screen can show more characters, and measuring very long text is slow.


def row_height(view: QAbstractItemView) -> int:
    return view.fontMetrics().height() + 5


def _button_rects(row: TreeRow, area: QRect) -> list[tuple[UiCommand, QRect]]:
    side = area.height()
    commands = [command for command in row.all_commands if command.icon]
    left = area.right() - side * len(commands)
    return [(command, QRect(left + side * i, area.top(), side, side)) for i, command in enumerate(commands)]


class RowDelegate(QStyledItemDelegate):
    """Paints a `TreeRow`: its icon and text on the left, and its bar, tail text and buttons on the right."""

    def __init__(self, view: QAbstractItemView, row_at: Callable[[Index], TreeRow]) -> None:
        super().__init__(view)
        self._view = view
        self._row_at = row_at

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(40, row_height(self._view))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row = self._row_at(index)
        style = self._view.style()
        style.drawPrimitive(QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, self._view)
        painter.save()
        area = option.rect.adjusted(3, 0, -_GAP, 0)
        if row.checked is not None:
            self._draw_check_box(painter, area, row.checked)
        if row.icon:
            self._draw_icon(painter, area, row.icon, row.icon_role)
        self._draw_right_end(painter, area, row, option.rect)
        font = mono_font() if row.mono else self._view.font()
        width = self._view.viewport().width()
        for span in row.spans:
            area.setLeft(max(area.left(), round(span.left * width)))
            allowed = area.adjusted(0, 0, min(round(span.right * width) - area.right(), 0), 0)
            if span.text and allowed.width() > _GAP:
                area.setLeft(area.left() + self._draw_span(painter, allowed, span, font) + _GAP)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(color("accent"))
            # At 2x scaling, a line on the edge would spill into the next row and stay painted there.
            painter.drawRect(option.rect.toRectF().adjusted(0.5, 0.5, -0.5, -0.5))
        painter.restore()

    def _draw_icon(self, painter: QPainter, area: QRect, name: str, role: str) -> None:
        side = area.height() - 5
        icon(name, role).paint(painter, QRect(area.left(), area.top() + 2, side, side))
        area.setLeft(area.left() + side + 4)

    def _draw_check_box(self, painter: QPainter, area: QRect, checked: bool) -> None:
        side = area.height() - 7
        box = QRect(area.left() + 1, area.top() + 3, side, side)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(color("accent" if checked else "outline"))
        painter.setBrush(color("accent" if checked else "base"))
        painter.drawRoundedRect(box.toRectF().translated(0.5, 0.5), 2, 2)
        if checked:
            icon("check", "on_accent").paint(painter, box.translated(1, 1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        area.setLeft(box.right() + _GAP + 1)

    def _draw_right_end(self, painter: QPainter, area: QRect, row: TreeRow, row_rect: QRect) -> None:
        for command, rect in reversed(_button_rects(row, row_rect)):
            icon(command.icon, "text").paint(painter, rect.adjusted(3, 3, -3, -3))
            area.setRight(rect.left() - 2)
        if row.tail and row.tail.text and not (row.tail_is_optional and self._text_width(row) > area.width()):
            half = area.adjusted(area.width() // 2, 0, 0, 0)
            width = self._draw_span(painter, half, row.tail, self._view.font(), Qt.AlignmentFlag.AlignRight)
            if row.fill is not None:
                width = max(width, self._view.fontMetrics().horizontalAdvance("00/00"))
            area.setRight(area.right() - width - _GAP)
        if row.fill is not None:
            length = area.height() * 2
            track = QRect(area.right() - length, area.center().y() - 2, length, 6)
            painter.fillRect(track, color("border"))
            used = QRect(track.topLeft(), QSize(round(length * min(row.fill, 1)), track.height()))
            painter.fillRect(used, color("accent"))
            area.setRight(track.left() - _GAP)

    def _text_width(self, row: TreeRow) -> int:
        return self._view.fontMetrics().horizontalAdvance(row.text[:_MAX_SPAN_LENGTH]) + _GAP * len(row.spans)

    def _draw_span(
        self,
        painter: QPainter,
        area: QRect,
        span: TextSpan,
        base: QFont,
        align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
    ) -> int:
        font = QFont(base)
        font.setBold(span.bold)
        metrics = QFontMetrics(font)
        line = span.text[:_MAX_SPAN_LENGTH].replace("\n", "⏎").replace("\t", "  ")
        is_tail = align == Qt.AlignmentFlag.AlignRight  # A tail is often file:line, so keep its end.
        elide_mode = Qt.TextElideMode.ElideMiddle if is_tail else Qt.TextElideMode.ElideRight
        text = metrics.elidedText(line, elide_mode, area.width())
        painter.setFont(font)
        painter.setPen(color(span.role))
        painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter, text)
        return metrics.horizontalAdvance(text)

    def editorEvent(
        self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        if not isinstance(event, QMouseEvent) or event.button() != Qt.MouseButton.LeftButton:
            return False
        row, point = self._row_at(index), event.position().toPoint()
        pressed = [command.run for command, rect in _button_rects(row, option.rect) if rect.contains(point)]
        if row.toggle and point.x() - option.rect.left() < option.rect.height():
            pressed.append(row.toggle)
        if pressed and event.type() == QEvent.Type.MouseButtonRelease:
            pressed[0]()
        return bool(pressed)

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        if not index.isValid():
            return False
        row = self._row_at(index)
        titles = [
            command.title for command, rect in _button_rects(row, option.rect) if rect.contains(event.pos())
        ]
        QToolTip.showText(
            event.globalPos(), plain_tooltip(titles[0] if titles else row.tooltip or row.text), view
        )
        return True
