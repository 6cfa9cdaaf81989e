"""Tools that change the mode, owner, group or time of files."""

import re
from collections.abc import Callable
from functools import partial

from workbench.host.errors import is_failure
from workbench.host.fs.file_system import FileSystem
from workbench.host.fs.modes import changed_mode, is_valid_mode
from workbench.host.fs.permissions import WRITE
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.clock import parse_date
from workbench.host.shell.tools.options import parse_file_args, require_plain_paths
from workbench.host.strftime import is_utc

_NUMERIC_ID = re.compile("[0-9]{1,10}")


def touch(context: ShellContext, args: list[str]) -> int:
    options, paths = parse_file_args(args, "cmd:")
    is_missing_folder = any(path.endswith("/") and not context.files.find(path) for path in paths)
    if "-" in paths or is_missing_folder or ("d" in options and not is_utc(context.env)):
        raise NeedsRealShell
    files, status = context.files, 0
    require_plain_paths(files, paths)
    when = None if options.get("d", "now") == "now" else parse_date(options["d"], context.sim.unix_time)
    for path in paths:
        node = files.find(path)
        if node is None and "c" in options and _does_not_exist(files, path):
            continue
        if node is None and "c" not in options:
            if context.attempt(partial(files.open_to_write, path, False), f"touch: cannot touch '{path}'"):
                status = 1
                continue
        elif node and node.kind != "folder" and "c" not in options and not files.allows(path, WRITE):
            # touch reports that it could not open the file, but only if it cannot set the time either.
            try:
                files.set_mtime(path, when)
            except OSError:
                status = context.print_error(f"touch: cannot touch '{path}': Permission denied")
            continue
        status |= context.attempt(partial(files.set_mtime, path, when), f"touch: setting times of '{path}'")
    return status


def _does_not_exist(files: FileSystem, path: str) -> bool:
    """Return whether a path is missing, as opposed to refused or invalid."""
    try:
        files.silent().stat(path)
    except OSError as error:
        return is_failure(error, "ENOENT")
    return False


def _change_tree(
    context: ShellContext, tool: str, path: str, change: Callable[[str], int], recursive: bool
) -> int:
    """Apply `change` to a path, and to everything below it except links. Return the exit status."""
    files = context.files
    is_broken_link = files.find(path, follow=False) and not files.unrestricted().find(path)
    if is_broken_link and tool == "chmod":
        return context.print_error(f"chmod: cannot operate on dangling symlink '{path}'")
    verb = "dereference" if is_broken_link else "access"
    if context.attempt(partial(files.stat, path), f"{tool}: cannot {verb} '{path}'"):
        return 1
    node, status = files.stat(path), change(path)
    if recursive and node.kind == "folder":
        if context.attempt(partial(files.list_folder, path), f"{tool}: cannot read directory '{path}'"):
            return 1
        for name in sorted(name for name, child in node.children.items() if child.kind != "link"):
            status |= _change_tree(context, tool, f"{path.rstrip('/')}/{name}", change, recursive)
    return status


def chmod(context: ShellContext, args: list[str]) -> int:
    options, (mode, *paths) = parse_file_args(args, "R", min_operands=2, recursive="R")
    if not is_valid_mode(mode):
        raise NeedsRealShell
    files = context.files

    def change(path: str) -> int:
        set_mode = partial(files.set_mode, path, changed_mode(mode, files.stat(path), files.umask))
        return context.attempt(set_mode, f"chmod: changing permissions of '{path}'")

    return max(_change_tree(context, "chmod", path, change, "R" in options) for path in paths)


def chown(context: ShellContext, args: list[str]) -> int:
    options, (spec, *paths) = parse_file_args(args, "R", min_operands=2, recursive="R")
    users = context.machines.users
    name, colon, group = spec.partition(":")
    if "." in name and not users.find(name):  # This is the old form, USER.GROUP.
        raise NeedsRealShell
    if name and not (users.find(name) or _NUMERIC_ID.fullmatch(name)):
        return context.print_error(f"chown: invalid user: '{spec}'")
    owner = users.owner(name).name if name else None
    if owner and colon and not group:
        group = users.group_of(owner)
    return _change_owner(context, "chown", paths, owner, group, "R" in options)


def chgrp(context: ShellContext, args: list[str]) -> int:
    options, (group, *paths) = parse_file_args(args, "R", min_operands=2, recursive="R")
    return _change_owner(context, "chgrp", paths, None, group, "R" in options)


def _change_owner(
    context: ShellContext, tool: str, paths: list[str], owner: str | None, group: str, recursive: bool
) -> int:
    """A group that the scenario does not know is accepted, because it may exist at the site. It is empty."""
    if group and not (context.machines.users.find_group(group) or _NUMERIC_ID.fullmatch(group)):
        message = f"The scenario has no group `{group}`. `{tool}` assumed that it exists and has no members."
        fix = "Add the group to the `groups` of a user under `users` in the scenario."
        context.report(message, fix)
    if recursive and any(context.files.find(path) is not context.files.find(path, False) for path in paths):
        context.report(
            f"The real `{tool} -R` changes a symbolic link itself. Here it changed the link's target.",
            "End the path with `/` to change the folder that the link points to.",
        )
    group_name = context.machines.users.find_group(group) or group or None

    def change(path: str) -> int:
        set_owner = partial(context.files.set_owner, path, owner, group_name)
        return context.attempt(set_owner, f"{tool}: changing {'ownership' if owner else 'group'} of '{path}'")

    return max(_change_tree(context, tool, path, change, recursive) for path in paths)
