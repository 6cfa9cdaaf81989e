"""Reports missing commands and Lua modules, and suggests a stub for each."""

import re

from workbench.sim import Sim
from workbench.trace.events import Place, ProblemFound, StubWanted
from workbench.util.problems import Problem, RuleId
from workbench.util.text import escape_invalid_utf8, yaml_quoted

CHOOSE_SHELL_FIX = (
    "Use POSIX shell syntax, or add `machine: {sh: bash}` to the scenario if /bin/sh is bash at your site."
)
REDIRECTION_IN_DASH = (
    "The result of `&>` depends on the site's /bin/sh. The simulation used dash, which starts the command in "
    "the background, does not redirect it, and ignores its exit status."
)
HTTP_COMMAND = "socket.http"  # Stubs receive an HTTP request as this command, with its method and URL.


def command_stub_pattern(name: str) -> str:
    """Return the `match` pattern for a stub that handles every use of a command."""
    return "^" + re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", name) + "( |$)"


def module_stub_path(name: str) -> str:
    """Return the suggested path of a module's stub in the project."""
    return "stubs/" + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII) + ".lua"


def report_not_modelled(
    sim: Sim, message: str, fix: str, place: Place | None, subject: str = "", may_delay_line: bool = False
) -> None:
    file, line = (place.file, place.line) if place else (None, None)
    problem = Problem(
        RuleId.NOT_MODELLED,
        escape_invalid_utf8(message),
        file=file,
        line=line,
        fix=fix,
        severity="warning",
        call=sim.current.call,
        subject=subject,
    )
    sim.record(ProblemFound(problem, may_delay_line))


def suggest_command_stub(sim: Sim, name: str, place: Place | None, reason: str = "") -> None:
    name = escape_invalid_utf8(name)[:200]
    entry = f'{{match: {yaml_quoted(command_stub_pattern(name))}, stdout: "", exit: 0}}'
    fix = f"Add a stub to the scenario: stubs: {{commands: [{entry}]}}"
    message = f"The command `{name}` is not simulated and has no stub, so it exited with status 127."
    if name == HTTP_COMMAND:
        message = 'This HTTP request has no stub, so it failed with "connection refused". Nothing was sent.'
    elif reason:
        message = f"This use of `{name}` is not simulated, so it exited with status 127. {reason}"
    sim.record(StubWanted("command", name, sim.current.call, place))
    report_not_modelled(sim, message, fix, place, subject=name)


def suggest_module_stub(sim: Sim, name: str, place: Place | None) -> None:
    name = escape_invalid_utf8(name)[:200]
    entry = f"{yaml_quoted(name)}: {module_stub_path(name)}"
    fix = f"Write a stub in Lua and add it to the scenario: stubs: {{modules: {{{entry}}}}}"
    sim.record(StubWanted("module", name, sim.current.call, place))
    message = f"The project has no module `{name}` in the folders of `package.path`, so `require` failed."
    report_not_modelled(sim, message, fix, place, subject=name)
