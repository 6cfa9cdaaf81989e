"""A test driver that operates an editor on a temporary project with real keys and clicks."""

import shutil

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QHelpEvent, QTextCursor, QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QToolTip

from tests.gui.window_driver import TIMEOUT_MS
from workbench.gui.editor.tabs import EditorTabs
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.theme import current_theme
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

Key, Modifier = Qt.Key, Qt.KeyboardModifier

JOB = Field(
    "job",
    "table",
    "The job.",
    (Field("job_id", "integer", "Its number."), Field("user_name", "string", "Its <b>owner</b>.")),
    "record",
)
DECLARATION = PluginDeclaration(
    "demo", "demo/lua", "demo.lua", (Hook("demo_start", (JOB,), "At a start.", "slurmctld", "main", "start"),)
)
SCRIPT = """\
-- A script.
local function double(n)
    return n * 2
end

function demo_start(job)
    local id = job.job_id
    if id > 1 then
        id = double(id)
    end
    return slurm.SUCCESS
end
"""


class EditorDriver:
    def __init__(self, qtbot, root):
        current_theme().choose("light")
        self.qtbot, self.folder, self.drafts = qtbot, root / "project", root / "drafts"
        self.folder.mkdir()
        self.breakpoints = BreakpointStore()
        self.start()

    def start(self):
        self.tabs = EditorTabs(self.breakpoints, self.drafts)
        self.saved = []
        self.tabs.saved.connect(lambda file, data: self.saved.append((file, data)))
        self.qtbot.addWidget(self.tabs)
        self.tabs.resize(800, 400)
        with self.qtbot.waitActive(self.tabs, timeout=TIMEOUT_MS):
            self.tabs.show()
            self.tabs.activateWindow()

    def start_after_kill(self):
        """Start a new editor on the drafts as they are on disk, without the locks of the open editors."""
        self.drafts = shutil.copytree(self.drafts, self.drafts.with_name(self.drafts.name + "-after-kill"))
        self.start()
        self.load()

    def wait_for_draft(self, text):
        self.qtbot.waitUntil(
            lambda: any(text in path.read_text() for path in self.drafts.glob("*.json")), timeout=TIMEOUT_MS
        )

    def open(self, content=SCRIPT, file="demo.lua"):
        (self.folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
        self.load()
        self.tabs.open_file(file)
        self.tabs.focus()
        return self.view

    def load(self):
        self.tabs.set_project(
            self.folder, {p.name: p.read_bytes() for p in self.folder.iterdir()}, (), [DECLARATION]
        )

    @property
    def view(self):
        return self.tabs.view

    @property
    def notice(self):
        return self.tabs.strip.current.notice

    def type(self, text):
        for number, line in enumerate(text.split("\n")):
            if number:
                self.press(Key.Key_Return)
            self.qtbot.keyClicks(self.tabs.focusWidget(), line)

    def press(self, key, modifier=Modifier.NoModifier):
        self.qtbot.keyClick(self.tabs.focusWidget(), key, modifier)

    def paste(self, text):
        QApplication.clipboard().setText(text)
        self.press(Key.Key_V, Modifier.ControlModifier)
        QApplication.clipboard().clear()

    def click(self, widget, point=None, button=Qt.MouseButton.LeftButton):
        self.qtbot.mouseClick(widget, button, pos=point or widget.rect().center())

    def point(self, line, column):
        cursor = QTextCursor(self.view.document().findBlockByNumber(line - 1))
        cursor.movePosition(QTextCursor.MoveOperation.Right, n=column)
        return self.view.cursorRect(cursor).center() + QPoint(1, 0)

    def colour(self, line, word):
        """Return the colour of a word, or None if it is not highlighted."""
        self.view.grab()
        block = self.view.document().findBlockByNumber(line - 1)
        at = len(block.text().partition(word)[0].encode("utf-16-le")) // 2
        spans = [span for span in block.layout().formats() if span.start <= at < span.start + span.length]
        return spans[-1].format.foreground().color().name() if spans else None

    def line_background(self, line):
        """Return the background colour at the right end of a line."""
        image = self.view.viewport().grab().toImage()
        return image.pixelColor(image.width() - 2, self.view.gutter.line_rect(line).center().y()).name()


def tooltip_at(widget, point):
    """Request the tooltip at a point, and return its plain text."""
    QApplication.sendEvent(widget, QHelpEvent(QEvent.Type.ToolTip, point, widget.mapToGlobal(point)))
    return shown_tooltip()


def shown_tooltip():
    return QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText()
