"""The `doctor` command, which checks what works on this machine."""

import os
import platform
import re
import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

import click

from workbench import __version__
from workbench.cli import PROGRAM, display, options
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.util.atomic_write import write_atomically
from workbench.util.bundled import RESOURCES
from workbench.util.problems import BadInput
from workbench.worker.process import MEMORY_LIMIT_BYTES, can_limit_memory


class _Check(NamedTuple):
    name: str
    works: bool
    detail: str
    fix: str = ""


@click.command("doctor")
@options.as_json
@click.option(
    "--install-desktop-entry", "install", is_flag=True, help="Add the workbench to your application menu."
)
@click.option(
    "--prefix", type=options.PATH, metavar="DIR", help="Also check that `verify` can run this Slurm."
)
def command(as_json: bool, install: bool, prefix: Path | None) -> int:
    """Check the Lua versions, the jail, the display and `verify`."""
    from workbench.host.jail.status import jail_status

    terminal = Terminal()
    if install:
        written = _install_desktop_entry()
        if as_json:
            print_json({"ok": True, "written": written})
        else:
            terminal.line("\n".join(f"Wrote {path}" for path in written))
        return 0
    lua_versions = list(map(_check_lua, options.LUA_VERSIONS))
    checks = [*lua_versions, _Check("jail", *jail_status()), *_system_checks(), _check_verify(prefix)]
    ok = all(check.works for check in lua_versions)  # The terminal commands need nothing else.
    if as_json:
        print_json({"ok": ok, "workbench": __version__, "checks": [check._asdict() for check in checks]})
        return 0 if ok else 1
    terminal.line((f"Slurm Lua Workbench {__version__}", "strong"), f" on Python {platform.python_version()}")
    for check in checks:
        terminal.line(("✓ ", "good") if check.works else ("✗ ", "warning"), f"{check.name:<9}", check.detail)
        if check.fix:
            terminal.line(" " * 11, (check.fix, "quiet"), indent=11)
    if ok:
        terminal.line("The terminal commands work on this machine. They do not need the jail or a display.")
    return 0 if ok else 1


def _check_lua(version: str) -> _Check:
    try:
        runtime = import_module(f"lupa.lua{version.replace('.', '')}").LuaRuntime()
    except ImportError as error:
        fix = "Install lupa from a wheel, which includes every Lua version."
        return _Check(f"Lua {version}", works=False, detail=str(error), fix=fix)
    return _Check(f"Lua {version}", True, f"{runtime.eval('_VERSION')} from lupa {metadata.version('lupa')}")


def _check_verify(prefix: Path | None) -> _Check:
    from workbench.verify.players import RealSlurm
    from workbench.verify.real.launcher import probe

    try:
        if prefix is None:
            probe(None)
            return _Check("verify", True, "A real Slurm can be isolated. Add --prefix DIR to check one.")
        slurm = RealSlurm.at(prefix)
    except BadInput as error:
        return _Check("verify", False, error.problem.message, error.problem.fix)
    plugins = ", ".join(slurm.installation.lua_plugins()) or "none"
    return _Check("verify", True, f"Slurm {slurm.version} can run in isolation. Its Lua plugins: {plugins}.")


def _system_checks() -> Iterator[_Check]:
    problem = display.check_display()
    yield _Check("display", False, *problem) if problem else _Check("display", True, display.qt_platform())
    if missing := display.check_libraries(display.qt_platform() or "xcb"):
        yield _Check("Qt", False, *missing)
    else:
        yield _Check(
            "Qt", True, f"PySide6 {metadata.version('PySide6-Essentials')}, with its system libraries"
        )
    if can_limit_memory():
        yield _Check(
            "memory", True, f"A run is stopped if it needs more than {MEMORY_LIMIT_BYTES >> 30} GiB."
        )
    else:
        detail = "The total memory of a run is not limited, because this system has no /proc."
        yield _Check("memory", False, detail, "Use Linux to run projects that you do not trust.")


def _install_desktop_entry() -> list[Path]:
    if problem := display.check_packages():
        raise BadInput(problem.message, fix=problem.fix)
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    # The Desktop Entry Specification requires argument quoting first, and then its general string escapes.
    python = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    entry = (
        "[Desktop Entry]\nType=Application\nName=Slurm Lua Workbench\n"
        "Comment=Run and debug Slurm's Lua plugin scripts in a simulated cluster\n"
        f'Exec="{python}" -P -m workbench open %f\nIcon={PROGRAM}\nTerminal=false\n'
        f"Categories=Development;Debugger;\nMimeType=text/x-lua;\nStartupWMClass={PROGRAM}\n"
    )
    files = {
        home / f"applications/{PROGRAM}.desktop": os.fsencode(entry),
        home / f"icons/hicolor/scalable/apps/{PROGRAM}.svg": (RESOURCES / "icon.svg").read_bytes(),
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    return list(files)
