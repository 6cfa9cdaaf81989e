"""The linter's other end: a request on each line of its input, an answer on each line of its output."""

import sys

import msgspec

from workbench.findings import lint
from workbench.findings.assist import guess_declaration
from workbench.findings.rule import NO_RULES
from workbench.gui.editor.lexing import language_of
from workbench.gui.editor.linter import Request
from workbench.plugins import KINDS
from workbench.project import scenario
from workbench.project.resources import read_resources, resource_notes
from workbench.project.slurm_conf import read_slurm_conf
from workbench.trace.declarations import Declaration
from workbench.trace.problems import BadInput, Problem

_MODULE = Declaration("module", "Slurm", "", ())


def problems_of(file: str, request: Request) -> list[Problem]:
    files = request.files
    try:
        if language_of(file) == "lua":
            return _lint_script(file, request)
        if file.endswith(scenario.SUFFIX):
            scenario.read_scenario(file, files[file])
        elif file == "resources.yaml":
            read_resources(files, read_slurm_conf(files))
            return resource_notes(files)
        elif file == "slurm.conf":
            return list(read_slurm_conf(files).notes)
    except BadInput as refusal:
        return [refusal.problem]
    return []


def _lint_script(file: str, request: Request) -> list[Problem]:
    source = request.files[file]
    declaration = guess_declaration(file, source, request.declarations)
    if declaration is None:  # A module has no hooks; the rest is found through the script that loads it.
        return [
            problem for problem in lint(file, source, _MODULE, request.lua) if problem.rule == "lua-error"
        ]
    rules = next((kind.rules for kind in KINDS if kind.declaration.kind == declaration.kind), NO_RULES)
    return lint(file, source, declaration, request.lua, request.files, rules)


def main() -> None:
    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=Request)
        answer = {file: problems_of(file, request) for file in request.check if file in request.files}
        sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
