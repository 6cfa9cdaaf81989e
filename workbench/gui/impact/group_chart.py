"""The bar chart of the groups of changed jobs."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QBrush, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from workbench.gui.theme import color
from workbench.gui.widgets.labels import plain_tooltip
from workbench.gui.widgets.row_delegate import Index
from workbench.impact.report import ChangeGroup
from workbench.util.text import counted, join_truncated

_BAR_SHARE = 0.16  # The part of the width that the longest bar takes.
_MARGIN = 6
_MAX_VISIBLE_ROWS = 6
_BAR_ROLE = Qt.ItemDataRole.UserRole


class GroupChart(QListWidget):
    """One bar and one sentence for each group. The hatched part of a bar stands for the uncertain jobs."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Groups of changed jobs")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_BarDelegate(self))

    def show_groups(self, groups: Sequence[ChangeGroup]) -> None:
        self.clear()
        largest = max((len(group.jobs) for group in groups), default=1)
        for group in groups:
            item = QListWidgetItem(group.summary, self)
            role = "accent" if group.jobs[0].after.accepted else "error"
            item.setData(_BAR_ROLE, (len(group.jobs) / largest, group.uncertain / largest, role))
            uncertain = f"\nUncertain (hatched): {counted(group.uncertain, 'job')}" * bool(group.uncertain)
            item.setToolTip(plain_tooltip(f"{item.text()}\nUsers: {join_truncated(group.users)}{uncertain}"))
        self.setVisible(bool(groups))
        self.setMaximumHeight(
            self.sizeHintForRow(0) * min(len(groups), _MAX_VISIBLE_ROWS) + 2 if groups else 0
        )

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())


class _BarDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(40, option.fontMetrics.height() + 4)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        length, uncertain, role = index.data(_BAR_ROLE)
        option.widget.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, option.widget
        )
        area = option.rect.adjusted(_MARGIN, 0, -_MARGIN, 0)
        full = round(area.width() * _BAR_SHARE)
        bar = QRect(area.left(), area.top() + 3, max(round(full * length), 2), area.height() - 6)
        painter.save()
        painter.fillRect(bar, color(role))
        bar.setLeft(bar.right() + 1 - round(full * uncertain))
        painter.fillRect(bar, QBrush(color("base"), Qt.BrushStyle.BDiagPattern))
        area.setLeft(area.left() + full + _MARGIN)
        painter.setPen(color("text"))
        text = option.fontMetrics.elidedText(index.data(), Qt.TextElideMode.ElideMiddle, area.width())
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(color("accent"))
            painter.drawRect(option.rect.toRectF().adjusted(0.5, 0.5, -0.5, -0.5))
        painter.restore()
