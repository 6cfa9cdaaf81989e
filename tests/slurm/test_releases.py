"""The table of releases, and the declarations that are derived from it."""

from pathlib import Path

import pytest

from workbench.lua.slurm_api import slurm_table
from workbench.plugins import burst_buffer, cli_filter, job_submit
from workbench.slurm.codes import code_name, code_text
from workbench.slurm.releases import RELEASES, Behaviour, Release, UnknownRelease, availability, parse_release
from workbench.slurm.tables import slurm_table as table_rows

NAMES = {release.name for release in RELEASES}


@pytest.mark.parametrize("text", ["24.11", "24.11.7", " 24.11.0-0rc1 ", "slurm-wlm 24.11.5"])
def test_a_version_selects_its_release(text):
    assert parse_release(text) == Release("24.11")


@pytest.mark.parametrize("text", ["", "21.08", "24.1", "24.110", "24.11.x", "latest"])
def test_an_unknown_release_gets_the_list(text):
    with pytest.raises(UnknownRelease, match=r"22\.05, 23\.02, .*26\.11"):
        parse_release(text)


def test_the_tables_name_only_known_releases():
    in_names = {release for row in table_rows("release-names") for release in row[2:4]}
    in_behaviours = {name for item in Behaviour for name in (item.value.release, item.value.ended_in)}
    assert in_names | in_behaviours <= {*NAMES, ""}


def test_every_behaviour_that_affects_a_script_has_a_fix():
    assert [item.name for item in Behaviour if not (item.value.fix or item.value.wording_only)] == []


def test_a_behaviour_can_end():
    crashing = [str(r) for r in RELEASES if r.has(Behaviour.ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION)]
    assert crashing == ["24.11"]


@pytest.mark.parametrize(
    ("table", "name", "sentence"),
    [
        ("job_desc", "assoc_qos", "It was added in Slurm 24.11."),
        ("job_desc", "power_flags", "It was removed in Slurm 24.05."),
        ("job_info", "shared", "It was added in Slurm 23.02 and removed in Slurm 26.05."),
        ("options", "export-file", "It was removed in Slurm 23.11 and added in Slurm 24.05."),
        ("options", "uid", ""),
        ("job_desc", "account", ""),
    ],
)
def test_availability_names_each_change(table, name, sentence):
    assert availability(table, name) == sentence


def test_a_number_has_the_name_and_text_of_its_release():
    assert code_name(2007, Release("25.11")) == "ESLURM_ERROR_ON_DESC_TO_RECORD_COPY"
    assert code_text(2007, Release("25.11")) == "Unable to create job record, try again"
    assert code_name(2007, Release("26.05")) == "ESLURM_MAX_JOB_COUNT"


def test_the_oldest_release_has_eight_error_names():
    names = slurm_table.names(job_submit.DECLARATION.for_release(Release("22.05")))
    assert len([name for name in names if name.startswith(("ES", "SLURM_"))]) == 8


def test_a_declaration_has_the_hooks_and_parameters_of_its_release():
    oldest = burst_buffer.DECLARATION.for_release(Release("22.05"))
    assert oldest.hook_named("slurm_bb_test_data_in") is None
    assert [param.name for param in oldest.hook_named("slurm_bb_data_in").params] == ["job_id", "job_script"]
    assert oldest.slurm_adds == ()


def test_a_declaration_describes_the_older_behaviour():
    assert "ACCEPTS" in job_submit.DECLARATION.for_release(Release("25.11")).hooks[0].on_error
    assert "rejects" in job_submit.DECLARATION.for_release(Release("26.05")).hooks[0].on_error
    options = cli_filter.DECLARATION.for_release(Release("23.02")).hooks[0].params[0]
    time = next(field for field in options.fields if field.name == "time")
    assert time.unset == '"2982616-04:14:00"'


def test_every_release_has_the_same_recorded_cases():
    folders = (Path(__file__).parents[1] / "conformance" / "releases").iterdir()
    cases = {folder.name: frozenset(case.name for case in folder.iterdir()) for folder in folders}
    assert cases.keys() == NAMES
    assert len(set(cases.values())) == 1
