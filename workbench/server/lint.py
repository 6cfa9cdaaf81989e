"""The process that lints the text in the editor while the user types."""

from workbench.engine.loading.unrendered_scripts import check_is_rendered
from workbench.findings import lint
from workbench.findings.rule import NO_RULES
from workbench.findings.script_kind import guess_declaration
from workbench.plugins import KINDS
from workbench.plugins.hres.exposed_secrets import secrets_in_config
from workbench.project.conf.resources_yaml import read_resources, resource_notes
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.project.scenario import scenario
from workbench.project.scenario.file_names import is_scenario_file
from workbench.project.templates import file_or_template
from workbench.slurm.declarations import PluginDeclaration
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.worker.framing import Channel
from workbench.worker.process import serve_window
from workbench.worker.protocol import LintRequest

_MODULE = PluginDeclaration("module", "Slurm", "", ())


def lint_file(file: str, request: LintRequest) -> list[Problem]:
    files = request.files
    try:
        if file in request.lua_files:
            return _lint_script(file, request)
        if is_scenario_file(file):
            scenario.read_scenario(file, files[file])
        elif file == "resources.yaml":
            read_resources(files, read_slurm_conf(files))
            return [*resource_notes(files), *secrets_in_config(files[file])]
        elif file == file_or_template("slurm.conf", files):
            return list(read_slurm_conf(files).notes)
    except BadInput as error:
        return [error.problem]
    return []


def _lint_script(file: str, request: LintRequest) -> list[Problem]:
    source = request.files[file]
    try:
        check_is_rendered(file, request.files)
    except BadInput as error:
        if error.problem.file == file:  # A module's tags are shown in the module's own tab.
            raise
    declaration = guess_declaration(file, source, request.declarations)
    if declaration is None:  # This is a module. Its other findings come from the script that loads it.
        problems = lint(file, source, _MODULE, request.lua)
        return [problem for problem in problems if problem.rule == RuleId.LUA_ERROR]
    rules = next((kind.rules for kind in KINDS if kind.declaration.kind == declaration.kind), NO_RULES)
    return lint(file, source, declaration, request.lua, request.files, rules)


def _serve(window: Channel[LintRequest]) -> None:
    for request in window:
        window.send({file: lint_file(file, request) for file in request.check if file in request.files})


if __name__ == "__main__":
    serve_window(_serve, LintRequest)
