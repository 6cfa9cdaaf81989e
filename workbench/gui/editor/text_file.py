"""Converts between a file's bytes and editable text, preserving everything that the user did not change."""

import errno
import os
import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_QT_SEPARATORS = re.compile("[\u2029\ufdd0\ufdd1]")  # QTextDocument turns these into line breaks.


class TextFile:
    """A file's content as text, with its encoding and line endings."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.encoding = "utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8"
        try:
            text = data.decode(self.encoding)
        except UnicodeDecodeError:
            text = None
        if text is None or _QT_SEPARATORS.search(text):
            self.encoding = "latin-1"  # This encoding preserves every byte.
            text = data.decode(self.encoding)
        pieces = _LINE_END.split(text)
        self._lines, self._endings = pieces[::2], pieces[1::2]
        self.text = "\n".join(self._lines)

    def encode(self, text: str) -> bytes:
        """Encode edited text like the original. Raises UnicodeEncodeError for an unsupported character."""
        lines = text.split("\n")
        default_ending = Counter(self._endings).most_common(1)[0][0] if self._endings else "\n"
        endings = [default_ending] * len(lines)
        if len(set(self._endings)) > 1:
            for old, new, count in SequenceMatcher(None, self._lines[:-1], lines).get_matching_blocks():
                endings[new : new + count] = self._endings[old : old + count]
        endings[-1] = ""
        return "".join(line + end for line, end in zip(lines, endings, strict=True)).encode(self.encoding)


def write_file(path: Path, data: bytes) -> None:
    """Write a file. On failure, raise OSError and leave the file unchanged."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only")
    if path.exists() and path.stat().st_nlink > 1:
        _overwrite(path, data)
        return
    try:
        write_atomically(path, data)
    except BadInput as error:
        raise error.__cause__ or error from None


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place, because a rename would separate the file from its other hard links.

    The file is extended first, so that a full disk cannot damage the existing content.
    """
    size = path.stat().st_size
    try:
        with path.open("ab") as stream:
            stream.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as stream:
        stream.write(data)
        stream.truncate()
        os.fsync(stream.fileno())
