"""The find tool. It supports only tests that are joined by AND, and measures ages in simulated time."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial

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

    files = context.files

    def visit(path: str, node: Inode, depth: int) -> int:
        """Search a path and everything below it. With -delete, a folder comes after its contents."""
        status = 0 if "-delete" in actions else act(path, node, depth)
        if node.kind == "folder" and depth < depths["-maxdepth"]:
            if context.for_each_path([path], files.list_folder, "find: '{}'"):
                status = 1
            else:
                for name in sorted(node.children, reverse="-delete" in actions):
                    status |= visit(f"{path.rstrip('/')}/{name}", node.children[name], depth + 1)
        return status | act(path, node, depth) if "-delete" in actions else status

    def act(path: str, node: Inode, depth: int) -> int:
        if depth >= depths["-mindepth"] and all(test(path, node) == expected for test, expected in tests):
            return _run_actions(context, path, actions or ["-print"])
        return 0

    status = 0
    for root in roots or ["."]:
        failed = context.for_each_path([root], partial(files.stat, follow=False), "find: '{}'")
        status |= failed or visit(root, files.stat(root, follow=False), 0)
    return status


def _run_actions(context: ShellContext, path: str, actions: list[str]) -> int:
    for action in actions:
        if action != "-delete":
            context.out(encode(path + ("\n" if action == "-print" else "\0")))
        elif path != "." and context.for_each_path([path], context.files.remove, "find: cannot delete '{}'"):
            return 1
    return 0


def _parse_test(context: ShellContext, word: str, value: str) -> Test:
    if word in ("-name", "-path") and re.search(r"\\|\[\^|\[:", value):
        raise NeedsRealShell  # Python's fnmatch reads these patterns differently.
    if word == "-name":
        return lambda path, _: fnmatchcase(path.rstrip("/").rpartition("/")[2], value)
    if word == "-path":
        return lambda path, _: fnmatchcase(path, value)
    if word == "-type" and value in _KINDS:
        return lambda _, node: node.kind == _KINDS[value]
    if word == "-empty":
        return lambda _, node: not node.content and not node.children
    if (word in ("-user", "-uid") and value.isdecimal()) or (
        word == "-user" and context.machines.find_user(value)
    ):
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
