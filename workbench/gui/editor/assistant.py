"""Code completion and hover tooltips, based on the hook declarations and the paused stack frame."""

import re
import string
import sys
from collections.abc import Callable
from typing import Protocol

from PySide6.QtCore import QObject, QPoint, QRect, Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QToolTip
from shiboken6 import isValid

from workbench.findings.editor_support import completions, hover
from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.completions import CompletionList
from workbench.gui.editor.editing import column_of
from workbench.gui.editor.lexing import TOP_LEVEL_FUNCTION
from workbench.gui.widgets.labels import plain_tooltip
from workbench.slurm.declarations import Field, PluginDeclaration

HoverEvaluator = Callable[[str, Callable[[str], None]], None]

_MAX_SCANNED_LINES = 300
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_"
_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\w+\])*")
_KEYWORD = re.compile(
    "and|break|do|else|elseif|end|false|for|function|goto|if|in|local|nil|not|or|repeat|return|then|true|until|while"
)


class AssistantContext(Protocol):
    """What a `CodeAssistant` needs from the editor that owns it."""

    evaluate_hover: HoverEvaluator | None

    @property
    def hook_names(self) -> list[str]: ...

    def declaration_of(self, file: str) -> PluginDeclaration | None: ...


class CodeAssistant(QObject):
    """Provides completions and hover tooltips for one view of a Lua file."""

    def __init__(self, view: CodeView, context: AssistantContext) -> None:
        super().__init__(view)
        self._view, self._context = view, context
        self._hover_count = 0
        self.completions = CompletionList(view)
        self.completions.chosen.connect(self._insert_completion)
        view.intercept_key = self._on_key
        view.typed.connect(self._on_typed)
        view.hovered.connect(self._show_hover)

    def _on_key(self, event: QKeyEvent) -> bool:
        # On macOS, Qt calls the Control key Meta. Its Control is the Command key, and Command+Space is taken.
        modifiers = Qt.KeyboardModifier
        control = modifiers.MetaModifier if sys.platform == "darwin" else modifiers.ControlModifier
        if event.key() == Qt.Key.Key_Space and event.modifiers() == control:
            self._show_completions(requested=True)
            return True
        return self.completions.isVisible() and self.completions.handle_key(event)

    def _on_typed(self, text: str) -> None:
        if re.fullmatch(r"[\w.]", text) or (text == "\b" and self.completions.isVisible()):
            self._show_completions(requested=False)
        else:
            self.completions.hide()

    def _show_completions(self, requested: bool) -> None:
        cursor, declaration = self._view.textCursor(), self._context.declaration_of(self._view.file)
        column = column_of(cursor)
        code = self._view.highlighter.code(cursor.block())[:column]
        prefix = _last_word(code)
        fields: list[Field] = []
        if declaration and not self._view.isReadOnly() and (requested or prefix or code.endswith(".")):
            fields = completions(*self._function_prefix(cursor), declaration)
        cursor.movePosition(QTextCursor.MoveOperation.Left, n=len(prefix))
        self.completions.show_completions(fields, prefix, self._view.cursorRect(cursor))

    def _insert_completion(self, field: Field) -> None:
        cursor = self._view.textCursor()
        text, column = cursor.block().text(), column_of(cursor)
        prefix, name = _last_word(text[:column]), field.name
        if re.search(rf"\bfunction\s+{prefix}$", text[:column]) and not text[column:].strip():
            name += field.type.removeprefix("function")  # Insert the hook's parameter list too.
        cursor.movePosition(QTextCursor.MoveOperation.Left, QTextCursor.MoveMode.KeepAnchor, len(prefix))
        cursor.insertText(name)

    def _function_prefix(self, cursor: QTextCursor) -> tuple[str, int]:
        """Return the text from the start of the current function, and the cursor's offset in that text."""
        block = cursor.block()
        lines = [block.text()]
        while (
            not TOP_LEVEL_FUNCTION.match(lines[-1])
            and len(lines) < _MAX_SCANNED_LINES
            and block.blockNumber()
        ):
            block = block.previous()
            lines.append(block.text())
        text = "\n".join(reversed(lines))
        return text, len(text) - len(lines[0]) + column_of(cursor)

    def _describe(self, cursor: QTextCursor) -> Field | None:
        declaration = self._context.declaration_of(self._view.file)
        return hover(*self._function_prefix(cursor), declaration) if declaration else None

    def _show_hover(self, point: QPoint) -> None:
        view = self._view
        self._hover_count += 1
        cursor, hover_number = view.cursorForPosition(point), self._hover_count
        caret = view.cursorRect(cursor)
        problems = view.marks.problems(cursor.blockNumber() + 1) if point.y() <= caret.bottom() else []
        notes = [f"{problem.message} {problem.fix}".strip() + f" ({problem.rule})" for problem in problems]
        on_text = point.y() <= caret.bottom() and abs(point.x() - caret.x()) < caret.height()
        path = _path_at(view.highlighter.code(cursor.block()), column_of(cursor)) if on_text else ""

        def show(*value_lines: str) -> None:
            if isValid(view) and hover_number == self._hover_count:
                text = plain_tooltip("\n\n".join([*value_lines, *notes]))
                hover_area = QRect(
                    point.x() - 2 * caret.height(), caret.top(), 4 * caret.height(), caret.height()
                )
                QToolTip.showText(view.viewport().mapToGlobal(point), text, view.viewport(), hover_area)

        if path and (field := self._describe(cursor)):
            title = f"{field.name}: {field.type}" if field.type else field.name
            notes.insert(0, f"{title}\n{field.doc}".strip())
            path = "" if field.type.startswith("function") else path  # A function's value is not useful.
        show()
        if path and view.language == "lua" and self._context.evaluate_hover:
            self._context.evaluate_hover(path, lambda value: show(f"{path} = {value}"))


def _last_word(text: str) -> str:
    return text[len(text.rstrip(_NAME_CHARACTERS)) :]


def _path_at(code: str, column: int) -> str:
    """Return the expression at a column: "job.layers" for a column in `layers` in `job.layers[1].name`."""
    for path in _PATH.finditer(code):
        if path.start() <= column <= path.end() and not code.endswith(":", 0, path.start()):
            end = len(code) - len(code[column:].lstrip(_NAME_CHARACTERS))
            found = code[path.start() : end]
            if found.count("[") > found.count("]"):
                found = found.rpartition("[")[2]
            return "" if _KEYWORD.fullmatch(found) or not _PATH.fullmatch(found) else found
    return ""
