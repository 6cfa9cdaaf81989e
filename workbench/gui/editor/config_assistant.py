"""Completion and hover tooltips for scenarios, resources.yaml and slurm.conf."""

import re

from PySide6.QtGui import QTextCursor

from workbench.gui.editor.assistant import CodeAssistant
from workbench.gui.editor.editing import column_of
from workbench.slurm.declarations import Field

_WORD_END = re.compile(r"(?<![\w./-])\w[\w./-]*$")
# `workbench.authoring.config_help` is imported late because it loads PyYAML, which start-up does not need.


class ConfigAssistant(CodeAssistant):
    """Completes and describes the keys and values of a configuration file."""

    _separators: dict[str, str]  # What follows each of the listed names, such as ": " after a key.

    def _on_typed(self, text: str) -> None:
        if text in ("/", "-") and self.completions.isVisible():
            self._show_completions(requested=False)
        else:
            super()._on_typed(text)

    def _show_completions(self, requested: bool) -> None:
        from workbench.authoring.config_help.lookup import suggestions

        cursor = self._view.textCursor()
        before, prefix = self._split_at_word(cursor)
        is_wanted = not self._view.isReadOnly() and bool(requested or prefix)
        found = suggestions(self._view.file, before, self._context.hook_names) if is_wanted else []
        if not requested:  # Otherwise Enter after a value such as n would choose UNLIMITED.
            found = [s for s in found if s.separator or s.field.name.lower().startswith(prefix.lower())]
        self._separators = {suggestion.field.name: suggestion.separator for suggestion in found}
        cursor.movePosition(QTextCursor.MoveOperation.Left, n=len(prefix))
        self.completions.show_completions([s.field for s in found], prefix, self._view.cursorRect(cursor))

    def _insert_completion(self, field: Field) -> None:
        cursor = self._view.textCursor()
        prefix, separator = self._split_at_word(cursor)[1], self._separators[field.name]
        has_separator = cursor.block().text()[column_of(cursor) :].startswith(separator.strip())
        cursor.movePosition(QTextCursor.MoveOperation.Left, QTextCursor.MoveMode.KeepAnchor, len(prefix))
        cursor.insertText(field.name if has_separator else field.name + separator)

    def _describe(self, cursor: QTextCursor) -> Field | None:
        from workbench.authoring.config_help.lookup import describe_key

        before, prefix = self._split_at_word(cursor)
        rest = re.split(r"\W", cursor.block().text()[column_of(cursor) :], maxsplit=1)[0]
        return describe_key(self._view.file, before, prefix + rest)

    def _split_at_word(self, cursor: QTextCursor) -> tuple[str, str]:
        """Return the file's text before the word at the cursor, and that word up to the cursor."""
        line = cursor.block().text()[: column_of(cursor)]
        word = found[0] if (found := _WORD_END.search(line)) else ""
        earlier_lines = self._view.text.split("\n", cursor.blockNumber())[:-1]
        return "\n".join([*earlier_lines, line.removesuffix(word)]), word
