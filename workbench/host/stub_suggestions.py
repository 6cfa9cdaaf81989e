"""Findings for what a script wanted and the workbench lacks, each with the stub that would supply it."""

import re

from workbench.sim import Sim
from workbench.trace.events import Place, ProblemFound, StubWanted
from workbench.util.problems import Problem, RuleId
from workbench.util.text import escape_invalid_utf8, yaml_quoted


def command_stub_pattern(name: str) -> str:
    """The `match` of a stub for every use of a command."""
    return "^" + re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", name) + "( |$)"


def module_stub_path(name: str) -> str:
    """Where a module's stand-in would go in the project."""
    return "stubs/" + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII) + ".lua"


def report_not_modelled(sim: Sim, message: str, fix: str, place: Place | None, subject: str = "") -> None:
    file, line = (place.file, place.line) if place else (None, None)
    problem = Problem(
        RuleId.NOT_MODELLED,
        escape_invalid_utf8(message),
        file,
        line,
        fix,
        "warning",
        sim.current.call,
        subject=subject,
    )
    sim.record(ProblemFound(problem))


def suggest_command_stub(sim: Sim, name: str, place: Place | None, why: str = "") -> None:
    name = escape_invalid_utf8(name)[:200]
    entry = f'{{match: {yaml_quoted(command_stub_pattern(name))}, stdout: "", exit: 0}}'
    fix = f"Add a stub to the scenario: stubs: {{commands: [{entry}]}}"
    message = f"The workbench has no command {name}, so it exited with 127."
    if why:
        message = f"This use of {name} is not simulated, so it exited with 127. {why}"
    sim.record(StubWanted("command", name, sim.current.call, place))
    report_not_modelled(sim, message, fix, place, subject=name)


def suggest_module_stub(sim: Sim, name: str, place: Place | None) -> None:
    name = escape_invalid_utf8(name)[:200]
    entry = f"{yaml_quoted(name)}: {module_stub_path(name)}"
    fix = f"Write a stand-in in Lua and name it in the scenario: stubs: {{modules: {{{entry}}}}}"
    sim.record(StubWanted("module", name, sim.current.call, place))
    message = f"The module {name} is not in the project, so require failed."
    report_not_modelled(sim, message, fix, place, subject=name)
