"""Interprets the modes that chmod accepts, such as `640` and `u+x,go-rwx`."""

import re
from stat import S_ISGID, S_ISUID

from workbench.host.fs.disk import Inode

_CLAUSE = "([ugoa]*)([-+=])([rwxXst]*)"
_CLASSES = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_PERMISSIONS = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0o111, "s": 0o6000, "t": 0o1000}


def is_valid_mode(text: str) -> bool:
    return bool(re.fullmatch(f"0*[0-7]{{1,4}}|{_CLAUSE}(,{_CLAUSE})*", text))


def changed_mode(text: str, node: Inode, umask: int) -> int:
    """Return the mode that a valid text gives to an inode."""
    mode, is_folder = node.mode, node.kind == "folder"
    # A folder keeps these bits unless the text names them, or is a number of five or more digits.
    kept = S_ISUID | S_ISGID if is_folder else 0
    if text.isdigit():
        return int(text, 8) | (mode & kept if len(text) < 5 else 0)
    for classes, sign, letters in re.findall(_CLAUSE, text):
        who = bits = 0
        for letter in classes:
            who |= _CLASSES[letter]
        for letter in letters if is_folder or mode & 0o111 else letters.replace("X", ""):
            bits |= _PERMISSIONS[letter]
        bits &= who or ~umask
        cleared = (who or _CLASSES["a"]) & ~kept
        mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~cleared | bits}[sign]
    return mode
