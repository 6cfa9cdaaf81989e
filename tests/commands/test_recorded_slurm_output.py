"""Compares the simulated commands with the recorded output of a real Slurm."""

import re
from contextlib import nullcontext

import pytest

from tests.commands.terminal import FakeJobSubmit, facts
from workbench.commands.submit.parsed_options import OptionFilterPlugin

# The parts of the output that depend on the machine or the time.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:]+|\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}|s[0-9A-Z]{13}|\b0:0\d\b|00:00:0\d"
    r"|(?:CPULoad|FreeMem|NodeAddr|Version|SrunHost:Pid)=\S+|OS=.*"
)
# Settings of the recorded installation, which the slurm.conf in facts/ omits.
INSTALLATION = re.compile(
    r"(?m)^(?:.*<(?:WORK|PREFIX)>|MailProg|MULTIPLE_SLURMD|SlurmdParameters|SLURM_VERSION).*\n"
)


def without_varying_parts(text):
    return VARYING.sub("*", re.sub(r" Port=\d+", "", text).replace("<PROJECT>", "/etc/slurm"))


def test_default_output_matches_the_recording(terminal_for):
    recording = facts("commands")
    terminal = terminal_for({name: recording[name] for name in ("slurm.conf", "resources.yaml", "job.sh")})
    for command in recording["commands"]:
        held = "-H" in command["run"]
        if held:
            terminal.sleep(4)
        answer = terminal(command["run"], "bob" if held else "alice")
        expected, actual = command["stdout"], answer.out
        if command["run"] == "scontrol show config":
            for key in (line.split()[0] for line in INSTALLATION.findall(expected)):
                expected, actual = (re.sub(rf"(?m)^{key} .*\n", "", text) for text in (expected, actual))
        assert without_varying_parts(actual) == without_varying_parts(expected), command["run"]
        assert (answer.status, answer.err) == (command["exit"], command["stderr"])
    assert terminal.problems == []


@pytest.mark.parametrize("command", facts("hostlists")["commands"], ids=lambda command: command["run"][14:])
def test_host_lists_match_the_recording(terminal, command):
    assert terminal(command["run"]) == (command["exit"], command["stdout"], command["stderr"])


class RecordingFilter(OptionFilterPlugin):
    def __init__(self, names=(), writes=None):
        self.names, self.writes, self.seen, self.order = names, writes or {}, {}, []

    def option_filter(self, process):
        process.log.verbose("opened")
        return nullcontext(self)

    def _visit(self, point, options):
        self.order.append(point)
        self.seen[point] = {name: options.text(name) for name in self.names}
        self.texts = options.texts()
        for name, text in self.writes.get(point, {}).items():
            options.write(name, text)
        return "reject" not in self.writes

    def setup_defaults(self, options):
        return self._visit("setup_defaults", options)

    def pre_submit(self, options, offset):
        return self._visit("pre_submit", options)

    def post_submit(self, offset, job_id, step_id):
        self.order.append(("post_submit", job_id, step_id))


@pytest.mark.parametrize("point", ["setup_defaults", "pre_submit"])
def test_a_filter_reads_the_recorded_option_values(terminal_for, point):
    recorded = facts("cli_options")[point]
    expected = {
        name: option.get("value")
        for name, option in recorded.items()
        if option["type"] != "table" and name != "type"
    }
    spy = RecordingFilter(expected)
    terminal_for(plugins=[spy]).ok("sbatch --parsable job.sh")
    assert spy.seen[point] == expected | {"chdir": "/etc/slurm"}
    assert spy.texts == {"parsable": "set"}
    assert spy.order == ["setup_defaults", "setup_defaults", "pre_submit", ("post_submit", 1, None)]


def test_user_options_override_filter_defaults_but_not_pre_submit(terminal_for):
    defaults = {"time": "15", "comment": "default", "account": "default", "qos": "default"}
    spy = RecordingFilter(
        ["time", "mem", "hold", "nodes"], {"setup_defaults": defaults, "pre_submit": {"job-name": "last"}}
    )
    terminal = terminal_for({"a.sh": "#!/bin/sh\n#SBATCH -A file -t 5\n"}, [spy])
    terminal.ok("sbatch -H -J mine -t 90 -N 2 --mem=1024 --comment=typed a.sh")
    assert spy.seen["pre_submit"] == {"time": "01:30:00", "mem": "1G", "hold": "set", "nodes": "2"}
    assert terminal.ok("squeue -h -o '%j %l %k %a %q'") == "last 1:30:00 typed file default\n"


@pytest.mark.parametrize(
    ("writes", "status", "error"),
    [
        ({"pre_submit": {"mem": "2.0"}}, 0, "Invalid --mem specification"),
        ({"pre_submit": {"ntasks": "2.0"}}, 1, 'Invalid numeric value "2.0" for --ntasks.'),
        ({"reject": {}}, 1, "cli_filter plugin terminated with error"),
    ],
)
def test_a_filter_can_reject_a_request_or_set_an_invalid_value(terminal_for, writes, status, error):
    answer = terminal_for(plugins=[RecordingFilter(writes=writes)])("sbatch job.sh")
    assert (answer.status, answer.err) == (status, f"sbatch: error: {error}\n")


def test_a_filter_logs_to_the_user_at_the_requested_verbosity(terminal_for):
    terminal = terminal_for(plugins=[RecordingFilter()])
    assert [terminal(f"sbatch {flag} job.sh").err for flag in ("", "-v")] == ["", "sbatch: opened\n"]


def test_a_default_request_has_the_recorded_job_desc_fields(terminal_for):
    recorded = facts("job_desc")["submit"]
    reviewer = FakeJobSubmit()
    terminal_for(plugins=[reviewer]).ok("sbatch -H job.sh")
    request = reviewer.requests[0]
    not_given = (None, 0, 65534, 4294967294)
    for name in (
        "min_cpus",
        "min_nodes",
        "max_nodes",
        "num_tasks",
        "pn_min_cpus",
        "std_in",
        "std_out",
        "name",
    ):
        value = recorded[name].get("value")
        assert getattr(request, name) == (None if value in not_given else value), name
    assert request.other == {}
