"""Lints a script from `sample_site` with the rules of its plugin kind."""

from workbench.findings import lint
from workbench.plugins import KINDS
from workbench.slurm.releases import Release

REJECT = "return slurm.ERROR"
ACCEPT = "return slurm.SUCCESS"


def lint_script(script, lua="5.4", slurm="26.11"):
    name, source = script
    kind = next(kind for kind in KINDS if kind.declaration.kind == name)
    declaration = kind.declaration.for_release(Release(slurm))
    found = lint(declaration.script, source.encode(), declaration, lua, rules=kind.rules)
    assert not any("cannot compile" in problem.message for problem in found)
    return found


def findings(script, rule, lua="5.4", slurm="26.11"):
    return [problem.message for problem in lint_script(script, lua, slurm) if problem.rule == rule]


def assert_reported(messages, expected, words):
    assert [words in message for message in messages] == [True] * expected
