"""The find tool. It supports only tests that are joined by AND, and measures ages in simulated time."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from workbench.host.fs.disk import Inode
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.text import encode

Test = Callable[[str, Inode], bool]
_KINDS = {"f": "file", "d": "folder", "l": "link"}
_ACTIONS = ("-print", "-print0", "-delete")


def find(context: ShellContext, args: list[str]) -> int:
    roots = []
    while args and not args[0].startswith(("-", "!", "(")):
        roots.append(args.pop(0))
    depths = {"-mindepth": 0, "-maxdepth": 1000}
    tests: list[tuple[Test, bool]] = []
    actions: list[str] = []
    expected = True
    while args:
        word = args.pop(0)
        if word in _ACTIONS and expected:
            actions.append(word)
        elif actions or (not args and word != "-empty"):
            raise NeedsRealShell
        elif word in ("!", "-not"):
            expected = not expected
        elif word in depths and re.fullmatch("[0-9]{1,9}", args[0]):
            depths[word] = int(args.pop(0))
        else:
            tests.append((_parse_test(context, word, "" if word == "-empty" else args.pop(0)), expected))
            expected = True

    def search(root: str) -> None:
        found = list(context.files.stat(root, follow=False).walk(root))
        for path, node in found[::-1] if "-delete" in actions else found:
            depth = path[len(root.rstrip("/")) :].rstrip("/").count("/")
            in_range = depths["-mindepth"] <= depth <= depths["-maxdepth"]
            if in_range and all(test(path, node) == expected for test, expected in tests):
                _run_actions(context, path, actions or ["-print"])

    return context.for_each_path(roots or ["."], search, "find: '{}'")


def _run_actions(context: ShellContext, path: str, actions: list[str]) -> None:
    for action in actions:
        if action != "-delete":
            context.out(encode(path + ("\n" if action == "-print" else "\0")))
        elif path != ".":
            context.files.remove(path)


def _parse_test(context: ShellContext, word: str, value: str) -> Test:
    if word == "-name":
        return lambda path, _: fnmatchcase(path.rstrip("/").rpartition("/")[2], value)
    if word == "-path":
        return lambda path, _: fnmatchcase(path, value)
    if word == "-type" and value in _KINDS:
        return lambda _, node: node.kind == _KINDS[value]
    if word == "-empty":
        return lambda _, node: not node.content and not node.children
    if word in ("-user", "-uid"):
        return lambda _, node: node.owner == context.machines.users.owner(value).name
    if word == "-newer" and (other := context.files.find(value)):
        return lambda _, node: node.modified > other.modified
    if (age := re.fullmatch("-([amc])(min|time)", word)) and re.fullmatch("[-+]?[0-9]{1,9}", value):
        now = context.sim.unix_time
        return lambda _, node: _matches_age(
            now - (node.changed if age[1] == "c" else node.modified), age[2], value
        )
    raise NeedsRealShell


def _matches_age(seconds: int, unit: str, value: str) -> bool:
    """Compare an age with a value such as `+5`. Like find, round minutes up and days down."""
    count = abs(int(value))
    if value[0] == "-":
        return seconds < count * (60 if unit == "min" else 86400)
    age = -(-seconds // 60) if unit == "min" else seconds // 86400
    return age > count if value[0] == "+" else age == count
