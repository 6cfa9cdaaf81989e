"""Notices that appear above the editor instead of in dialogs."""

from collections.abc import Sequence
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from workbench.gui.theme.buttons import tool_button
from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.labels import IconLabel, plain_label, plain_tooltip, without_mnemonic
from workbench.gui.widgets.layout import hbox, vbox
from workbench.gui.widgets.rows import UiCommand

NoticeKind = Literal["error", "warning", "note", "welcome", "history"]
_ICONS = SEVERITY_ICONS | {"welcome": SEVERITY_ICONS["note"], "history": ("history", "violet")}
_MAX_LENGTH = 420


def link_button(command: UiCommand) -> QPushButton:
    button = QPushButton(without_mnemonic(command.title))
    button.setProperty("link", True)
    button.setAutoDefault(False)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.clicked.connect(lambda: command.run())
    return button


class NoticeBanner(QFrame):
    """One notice: an icon, a message and a button for each command."""

    def __init__(self, tone: NoticeKind, text: str, commands: Sequence[UiCommand]) -> None:
        super().__init__()
        self.setProperty("banner", tone)
        self.tone, self.text = tone, text
        icon_label = IconLabel()
        icon_label.show_icon(*_ICONS[tone])
        label = plain_label(text if len(text) <= _MAX_LENGTH else text[:_MAX_LENGTH] + "…", wrap=True)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        label.setToolTip(plain_tooltip(text) if len(text) > _MAX_LENGTH else "")
        label.setMinimumWidth(1)
        self.buttons = {command.title: link_button(command) for command in commands}
        if tone == "welcome":
            first = self.buttons[commands[0].title]
            first.setProperty("link", False)
            first.setProperty("primary", True)
        self.row = hbox(self, icon_label, label, *self.buttons.values(), margins=(8, 3, 4, 3), stretch=label)


class NoticeArea(QWidget):
    """A column of notices, with at most one for each topic."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, NoticeBanner] = {}
        self._column = vbox(self, spacing=0)

    def post(self, topic: str, tone: NoticeKind, text: str, *commands: UiCommand) -> None:
        old = self.shown.get(topic)
        if old and (old.tone, old.text, list(old.buttons)) == (tone, text, [c.title for c in commands]):
            return
        self.dismiss(topic)
        notice = self.shown[topic] = NoticeBanner(tone, text, commands)
        if tone != "history":
            notice.row.addWidget(tool_button("close", "Dismiss", lambda: self.dismiss(topic)))
        self._column.addWidget(notice)

    def dismiss(self, *topics: str) -> None:
        for topic in topics:
            if notice := self.shown.pop(topic, None):
                notice.hide()
                notice.deleteLater()
