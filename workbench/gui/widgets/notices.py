"""Notices that appear below the editor instead of in dialogs, so that they never move the code."""

from collections.abc import Callable, Sequence
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QWidget

from workbench.gui.theme.buttons import tool_button
from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.banner import Banner
from workbench.gui.widgets.labels import plain_tooltip, without_mnemonic
from workbench.gui.widgets.layout import vbox
from workbench.gui.widgets.rows import UiCommand

NoticeKind = Literal["error", "warning", "note", "welcome", "history"]
_ICONS = SEVERITY_ICONS | {"welcome": SEVERITY_ICONS["note"], "history": ("history", "violet")}
_PRIORITIES: dict[NoticeKind, int] = {"error": 3, "warning": 2, "history": 1, "note": 0, "welcome": 0}
_MAX_LENGTH = 240


def link_button(command: UiCommand) -> QPushButton:
    button = QPushButton(without_mnemonic(command.title))
    button.setProperty("link", True)
    button.setAutoDefault(False)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.clicked.connect(lambda: command.run())
    return button


class NoticeBanner(Banner):
    """One notice: an icon, a message and a button for each command."""

    def __init__(
        self, tone: NoticeKind, text: str, commands: Sequence[UiCommand], show_next: Callable[[], None]
    ) -> None:
        super().__init__()
        self.setProperty("banner", tone)
        self.tone, self.text = tone, text
        self.icon.show_icon(*_ICONS[tone])
        self.label.setText(text if len(text) <= _MAX_LENGTH else text[:_MAX_LENGTH] + "…")
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setToolTip(plain_tooltip(text) if len(text) > _MAX_LENGTH else "")
        self.buttons = {command.title: link_button(command) for command in commands}
        if tone == "welcome":
            first = self.buttons[commands[0].title]
            first.setProperty("link", False)
            first.setProperty("primary", True)
        self.more = link_button(UiCommand("", show_next))
        self.more.setToolTip("Show the next notice")
        for button in (*self.buttons.values(), self.more):
            self.button_row.addWidget(button)


class NoticeArea(QWidget):
    """Holds at most one notice for each topic, and shows one notice at a time.

    A new notice comes to the front unless an error, a warning or the history notice outranks it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, NoticeBanner] = {}  # Every posted notice. The last one is in front.
        self._column = vbox(self, spacing=0)

    def post(self, topic: str, tone: NoticeKind, text: str, *commands: UiCommand) -> None:
        old = self.shown.get(topic)
        if old and (old.tone, old.text, list(old.buttons)) == (tone, text, [c.title for c in commands]):
            return
        self.dismiss(topic)
        notice = self.shown[topic] = NoticeBanner(tone, text, commands, self._show_next)
        if tone != "history":
            notice.button_row.addWidget(tool_button("close", "Dismiss", lambda: self.dismiss(topic)))
        self._column.addWidget(notice)
        self.shown = dict(sorted(self.shown.items(), key=lambda item: _PRIORITIES[item[1].tone]))
        self._show_front_notice()

    def confirm(self, text: str, *commands: UiCommand) -> None:
        """Report the result of the user's last command, in front of every other notice."""
        self.post("done", "note", text, *commands)
        self.shown["done"] = self.shown.pop("done")
        self._show_front_notice()

    def dismiss(self, *topics: str) -> None:
        for topic in topics:
            if notice := self.shown.pop(topic, None):
                notice.hide()
                notice.deleteLater()
                self._show_front_notice()

    def set_suppressed(self, suppressed: bool) -> None:
        """Hide the notices while the editor shows a banner of its own."""
        self.setHidden(suppressed)

    def _show_next(self) -> None:
        topic, notice = self.shown.popitem()
        self.shown = {topic: notice, **self.shown}
        self._show_front_notice()

    def _show_front_notice(self) -> None:
        others = len(self.shown) - 1
        for number, notice in enumerate(self.shown.values()):
            notice.more.setText(f"{others} more")
            notice.more.setVisible(others > 0)
            notice.setVisible(number == others)
