"""Every field has the value, and accepts the writes, that were recorded on a real Slurm."""

import json

import pytest

from tests.plugins.common.sample_site import TESTS, Site, cli_filter, facts, job_submit, jobcomp
from tests.support import events_of
from workbench.plugins.cli_filter.hooks import PRE_SUBMIT
from workbench.plugins.job_submit.hooks import DECLARATION, MODIFY, SUBMIT
from workbench.slurm.releases import DEFAULT_RELEASE
from workbench.trace.events import Printed

DUMP = """
local function describe(value)
  local found = {type = type(value)}
  if type(value) == "table" then
    found.pairs, found.proxy = {}, getmetatable(value) and true
    for key, item in pairs(value) do found.pairs[#found.pairs + 1] = {key, describe(item)} end
  else
    found.value = value
  end
  if type(value) == "number" then found.math_type, found.text = math.type(value), tostring(value) end
  return found
end
local function dump(record, names)
  local found = {}
  for name in names:gmatch("%S+") do found[name] = describe(record[name]) end
  slurm.log(0, (slurm.to_json(found):gsub("\\n", "")))
end
"""
OF_THE_MOMENT = ("start_time", "end_time", "submit_time", "sluid", "original_sluid")
ADDED_AFTER_THE_RECORDING = ("layout", "slurm_rc", "state_desc", "state_reason")


def dump(record, recorded):
    return f'dump({record}, "{" ".join(recorded)}")'


def comparable(fields):
    """Times and SLUIDs differ between runs, so compare only whether they are set."""
    return {
        name: (field["type"], bool(field.get("value"))) if name in OF_THE_MOMENT else field
        for name, field in fields.items()
    }


def test_job_desc_of_a_submission_and_of_an_update():
    recorded = facts("job_desc")
    script = job_submit(dump("job", recorded["submit"]), dump("job", recorded["modify"]), DUMP)
    site = Site(script, "sbatch --parsable job.sh", "scontrol update JobId=1 Comment=held")
    assert list(map(json.loads, site.lua_log)) == [recorded["submit"], recorded["modify"]]


def test_job_rec_of_a_running_and_of_a_held_job():
    recorded = facts("job_rec")
    site = Site(
        job_submit(modify=dump("rec", recorded["held"]), top=DUMP),
        "sbatch job.sh",
        {"until": {"job": 1, "state": "RUNNING", "within": 30}},
        "sbatch -H -J held job.sh",
        "scontrol update JobId=1 Comment=a",
        "scontrol update JobId=2 Comment=a",
    )
    found = [comparable(json.loads(line)) for line in site.lua_log]
    assert found == [comparable(recorded["running"]), comparable(recorded["held"])]


def test_the_job_rec_fields_that_are_newer_than_the_recording():
    values = ", ".join(f"tostring(rec.{name})" for name in ADDED_AFTER_THE_RECORDING)
    site = Site(
        job_submit(modify=f'slurm.log_info("%s|%s|%s|%s", {values})'),
        "sbatch -H job.sh",
        {"run": "scontrol update NodeName=n1 State=DRAIN Reason=test", "user": "root"},
        "sbatch -w n1 job.sh",
        {"sleep": 5},
        "scontrol update JobId=1 Comment=a",
        "scontrol update JobId=2 Comment=a",
    )
    assert site.lua_log == [
        "nil|0.0|nil|JobHeldUser",
        "nil|0.0|ReqNodeNotAvail, UnavailableNodes:n1|ReqNodeNotAvail",
    ]


def test_the_record_of_a_completed_job():
    recorded = facts("jobcomp")["record"]
    kind, source = jobcomp(dump("rec", recorded))
    site = Site((kind, DUMP + source), "sbatch job.sh", {"until_idle": True})
    assert comparable(json.loads(site.lua_log[0])) == comparable(recorded)


def test_a_partition_and_a_reservation():
    recorded = facts("partition")
    body = dump("parts.main", recorded["partition"]) + dump("slurm.reservations.r", recorded["reservation"])
    create = "scontrol create reservation Reservation=r StartTime=now+1hour Duration=60 Users=bob Nodes=n2"
    site = Site(job_submit(body, top=DUMP), {"run": create, "user": "root"}, "sbatch job.sh")
    found = [comparable(json.loads(line)) for line in site.lua_log]
    assert found == [comparable(recorded["partition"]), comparable(recorded["reservation"])]


def test_the_recorded_writable_fields_accept_writes():
    recorded = facts("job_desc_writable")["fields"]
    body = "".join(
        f'slurm.log(0, tostring(pcall(function() job.{name} = "word" end)))\n'
        f'job.{name} = 3 dump(job, "{name}")\n'
        for name in recorded
    )
    site = Site(job_submit(body + "return slurm.ERROR", top=DUMP))
    found = {}
    for name, took_a_word, after in zip(recorded, site.lua_log[::2], site.lua_log[1::2], strict=True):
        found[name] = {"writable": f"error: _set_job_field: unrecognized field: {name}" not in site.log}
        if found[name]["writable"]:
            found[name]["takes"] = "string" if took_a_word == "true" else "number"
            found[name]["after_writing_3"] = json.loads(after)[name]
    assert found == recorded


def test_every_option_of_sbatch():
    recorded = facts("cli_options")
    body = dump("options", recorded["pre_submit"])
    script = cli_filter(body + "slurm.log(0, slurm.json_cli_options(options))", body, top=DUMP)
    lua_log = Site(script, "sbatch --parsable job.sh").last.stderr.replace("sbatch: lua: ", "").splitlines()
    assert [json.loads(line) for line in lua_log[1:3]] == [recorded["setup_defaults"], recorded["pre_submit"]]
    assert lua_log[3] == recorded["json_cli_options"].replace("/etc/slurm", r"\/etc\/slurm")


@pytest.mark.parametrize(
    ("field", "file", "part"),
    [
        (SUBMIT.params[0], "job_desc", "submit"),
        (MODIFY.params[0], "job_desc", "modify"),
        (MODIFY.params[1], "job_rec", "held"),
        (MODIFY.params[2], "partition", "partition"),
        (DECLARATION.slurm_adds[2], "partition", "reservation"),
        (PRE_SUBMIT.params[0], "cli_options", "pre_submit"),
    ],
)
def test_declarations_have_the_recorded_names_and_types(field, file, part):
    recorded = facts(file)[part]
    markers = {"0": 0, "NO_VAL16": 2**16 - 2, "NO_VAL": 2**32 - 2, "NO_VAL64": 2**64}
    absent = {*ADDED_AFTER_THE_RECORDING, *DEFAULT_RELEASE.missing_names(field.name)}
    fields = [declared for declared in field.fields if declared.name not in absent]
    assert {declared.name for declared in fields} == recorded.keys()
    for declared in fields:
        kind = recorded[declared.name]["type"]
        assert declared.type.endswith("?") if kind == "nil" else declared.type.startswith(kind), declared.name
        if (
            declared.unset
            and kind != "nil"
            and recorded[declared.name]["value"] not in ("invalid-context", "set")
        ):
            assert recorded[declared.name]["value"] == markers.get(
                declared.unset, declared.unset.strip('"')
            ), declared.name


@pytest.mark.parametrize(
    ("kind", "added"),
    [
        (job_submit, "jobs reservations user_msg"),
        (cli_filter, "cli_retrieve cli_store json_cli_options json_env"),
        (jobcomp, ""),
    ],
)
def test_what_each_kind_adds_to_the_slurm_table(kind, added):
    common = json.loads((TESTS / "lua" / "slurm_api" / "recorded.json").read_text())["slurm"]
    site = Site(kind("for name in pairs(slurm) do print(name) end"), "sbatch job.sh", {"until_idle": True})
    names = "".join(event.text for event in events_of(site.trace, Printed)).split()
    older = [name for name in names if name in common or not name.startswith(("ESLURM_", "GRES_"))]
    assert sorted(older) == sorted([*common, *added.split()])
