"""Drives the real window with keys and clicks, for the tests and for the manual's screenshots."""

import time

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QPushButton, QTabBar

from workbench.gui.main_window.window import MainWindow
from workbench.gui.session.engine_client import EngineClient
from workbench.gui.state.preferences import Preferences
from workbench.gui.widgets.quick_pick import QuickPick

LEFT = Qt.MouseButton.LeftButton
TIMEOUT_MS = 30_000  # This is generous, so that a busy machine does not fail a test.


class WindowDriver:
    """Opens a main window, sends it a user's input, and reads what it shows."""

    def __init__(self, settings_folder, path, size=(1366, 768)):
        self.window = MainWindow(Preferences(settings_folder), EngineClient(), path, size)
        self.workspace = self.window.workspace
        self.editor = self.workspace.editor
        self.window.show()
        self.activate_window()
        self.wait_until_idle()

    def close(self):
        self.window.close()
        self.window.deleteLater()
        QTest.qWait(1)

    def activate_window(self):
        """Give the window the keyboard focus, which no window manager does in the tests."""
        self.window.activateWindow()
        self.wait(lambda: QApplication.activeWindow() is self.window)

    def wait(self, condition):
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Timed out. The status bar says: {self.status}"
            QTest.qWait(2)
            time.sleep(0.001)  # `qWait` keeps Python's other threads from running.
        return result

    def wait_until_idle(self):
        """Wait until the run has stopped and the panels have received their data."""
        idle_checks = 0

        def is_idle():
            nonlocal idle_checks
            session = self.workspace.session
            is_busy = session.is_running or session.engine.is_waiting or self.workspace.project.loading_path
            idle_checks = 0 if is_busy else idle_checks + 1
            return idle_checks > 2

        self.wait(is_idle)

    def press(self, *keys, settle=True):
        for key in keys:
            combination = QKeySequence(key)[0]
            target = QApplication.activePopupWidget() or QApplication.focusWidget() or self.window
            QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            if settle:
                self.wait_until_idle()

    def press_until(self, key, text, at_most=80):
        for _ in range(at_most):
            if text not in self.status:
                self.press(key)
        assert text in self.status, self.status

    def run_to_hook(self, hook):
        self.command("Add a hook breakpoint", hook)
        self.press("F5")
        assert hook in self.status, self.status
        self.command("Remove all breakpoints")

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def enter(self, text):
        self.type(text)
        self.press("Return")

    def fill(self, field, text):
        self.click(field)
        self.press("Ctrl+A", settle=False)
        self.type(text)

    def click(self, widget, point=None):
        assert widget.isVisible()
        QTest.mouseClick(widget, LEFT, pos=point or widget.rect().center())
        self.wait_until_idle()

    def click_button(self, text, inside=None):
        buttons = (inside or self.window).findChildren(QPushButton)
        self.click(next(button for button in buttons if button.isVisible() and text in button.text()))

    def command(self, title, *answers):
        """Run a command from the palette, and type the answers to its prompts."""
        self.press("Ctrl+Shift+P")
        for text in (title, *answers):
            assert self.quick_pick
            self.enter(text)

    def console(self, line):
        self.press("Ctrl+8")
        self.enter(line)
        return self.panel("console").output.toPlainText()

    def click_gutter(self, line):
        self.press("Ctrl+G")
        self.enter(str(line))
        gutter = self.editor.view.gutter
        self.click(gutter, QPoint(6, gutter.line_rect(line).center().y()))

    def line_of(self, text):
        lines = self.editor.view.toPlainText().splitlines()
        return next(number for number, line in enumerate(lines, 1) if text in line)

    def click_tab(self, title, inside=None):
        for bar in (inside or self.window).findChildren(QTabBar):
            for tab in range(bar.count() if bar.isVisible() and bar.geometry().right() >= 0 else 0):
                if bar.tabText(tab).startswith(title):
                    return self.click(bar, bar.tabRect(tab).center())
        raise AssertionError(f"There is no tab {title}")

    def dock(self, name):
        return next(dock for dock in self.window.docks.all if dock.entry.name == name)

    def panel(self, name):
        dock = self.dock(name)
        if not dock.is_in_front:
            self.click_tab(dock.entry.title)
        self.wait_until_idle()
        return dock.panel

    def rows(self, tree):
        tree = self.panel(tree).tree if isinstance(tree, str) else tree
        return [" ".join(item.row.text.split()) for item in tree.shown_items()]

    def _row_rect(self, tree, text):
        tree = self.panel(tree).tree if isinstance(tree, str) else tree
        found = [item for item in tree.shown_items() if text in " ".join(item.row.text.split())]
        assert found, f"No row has {text!r}: {self.rows(tree)}"
        tree.scrollToItem(found[0])
        return tree.viewport(), tree.visualItemRect(found[0])

    def click_row(self, tree, text):
        viewport, rect = self._row_rect(tree, text)
        self.click(viewport, QPoint(rect.left() + 40, rect.center().y()))

    def click_row_start(self, tree, text):
        """Click the left end of a row, where its check box is."""
        viewport, rect = self._row_rect(tree, text)
        self.click(viewport, QPoint(rect.left() + 8, rect.center().y()))

    def click_row_end(self, tree, text):
        """Click the right end of a row, where its last button is."""
        viewport, rect = self._row_rect(tree, text)
        self.click(viewport, QPoint(rect.right() - 8, rect.center().y()))

    def drag_separator_above(self, panel, by):
        """Drag the separator between a panel and the editor by a number of pixels."""
        start = self.dock(panel).geometry().topLeft() + QPoint(100, -1)
        QTest.mousePress(self.window, LEFT, pos=start)
        QTest.mouseMove(self.window, start + QPoint(0, by))
        self.wait_until_idle()
        QTest.mouseRelease(self.window, LEFT, pos=start + QPoint(0, by))
        self.wait_until_idle()

    def open_row(self, tree, *texts):
        for text in texts:
            self.click_row(tree, text)
            self.press("Right")

    def form(self):
        """Wait for a dialog to open, and return it."""
        dialog = self.wait(
            lambda: next((dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()), None)
        )
        dialog.activateWindow()
        self.wait(lambda: QApplication.activeWindow() is dialog)
        return dialog

    def confirm(self, form):
        QTest.mouseClick(form.confirm, LEFT)
        self.wait(lambda: not any(dialog.isVisible() for dialog in self.window.findChildren(QDialog)))
        self.activate_window()
        self.wait_until_idle()

    def answer(self, text):
        """Replace the text of the open dialog's first field, and confirm the dialog."""
        form = self.form()
        self.press("Ctrl+A", settle=False)
        self.type(text)
        self.confirm(form)

    def choose_from_context_menu(self, title, widget=None, point=None):
        """Open the context menu of a widget, by default the focused one, and click one of its items."""
        widget = widget or QApplication.focusWidget()
        reason = QContextMenuEvent.Reason.Mouse if point else QContextMenuEvent.Reason.Keyboard
        point = point or QPoint(5, 5)
        QApplication.sendEvent(widget, QContextMenuEvent(reason, point, widget.mapToGlobal(point)))
        menu = self.wait(QApplication.activePopupWidget)
        action = next(action for action in menu.actions() if title in action.text().replace("&", ""))
        self.click(menu, menu.actionGeometry(action).center())

    def open(self, path):
        self.press("Ctrl+R")
        self.enter(str(path))

    @property
    def quick_pick(self):
        return next((pick for pick in self.window.findChildren(QuickPick) if pick.isVisible()), None)

    @property
    def status(self):
        return self.window.status.label.text()

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.workspace.notices.shown.values())
