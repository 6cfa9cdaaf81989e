"""The editor and a run detect the kind of a script in the same way."""

import pytest

from workbench.engine.loading.default_project import detect_kind
from workbench.findings.script_kind import guess_declaration
from workbench.plugins import KINDS

DECLARATIONS = [kind.declaration for kind in KINDS]


def in_the_editor(file, source):
    declaration = guess_declaration(file, source, DECLARATIONS)
    return declaration and declaration.kind


def in_a_run(file, source):
    return detect_kind(file, {file: source}, {}, "5.4").declaration.kind


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.declaration.kind)
def test_each_template_is_detected_under_any_name(kind):
    source = (kind.template / kind.declaration.script).read_bytes()
    assert in_the_editor("site.lua", source) == in_a_run("site.lua", source) == kind.declaration.kind


@pytest.mark.parametrize(
    ("file", "source", "kind"),
    [
        pytest.param("x.lua", b"function slurm_job_submit(", "job_submit", id="half-typed"),
        pytest.param("a/hres.lua", b"", "hres", id="usual-name"),
        pytest.param("job_submit.lua.in", b"", "job_submit", id="usual-name-of-a-template"),
        pytest.param("hres.lua", b"function slurm_job_submit() end", "job_submit", id="hooks-beat-the-name"),
        pytest.param("jobcomp.lua", b"old_slurm_job_submit = 1", "jobcomp", id="part-of-a-word-is-no-hook"),
        pytest.param(
            "my_jobcomp.lua",
            b"-- slurm_job_submit, slurm_jobcomp_log_record",
            "jobcomp",
            id="a-similar-name-breaks-a-tie",
        ),
    ],
)
def test_the_editor_and_a_run_agree(file, source, kind):
    assert in_the_editor(file, source) == in_a_run(file, source) == kind


@pytest.mark.parametrize(("file", "source"), [("hres_util.lua", b"return {}"), ("x.lua", b"hres_count = 1")])
def test_a_hint_counts_only_for_a_file_that_is_run_as_a_script(file, source):
    assert (in_the_editor(file, source), in_a_run(file, source)) == (None, "hres")
