"""Tests the command lines that run without a jail."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.host.harness import NO_JAIL, HostHarness
from workbench.host.limits import HostLimitExceeded
from workbench.host.process import CommandResult
from workbench.sim import SECOND
from workbench.trace.events import CommandEnded, StubWanted
from workbench.trace.journal import InjectCommandFault

LIKE_A_REAL_SHELL = [
    "echo a  'b  c' \"d $UNSET\"e\\ f # comment",
    "true && echo yes || echo no; false && echo yes || echo no",
    "! true; echo $?; exit 3; echo never",
    "X='a  b'; echo $X \"$X\" '$X' ${X}c; Y=1 true; echo \"[$Y]\"",
    "export A=1; printenv A; env B=2 printenv B; printenv C",
    "echo one >f; echo two >>f; cat f; cat <f | cat - f",
    "cat missing 2>&1 >/dev/null",
    "echo oops >&2 2>/dev/null",
    "mkdir a; mkdir a; mkdir b/c; mkdir -p b/c a; ls",
    "mkdir -p a/b; touch a/b/f a/.hidden; rmdir a; rm a; ls -A a; rm -rf a missing; ls; rm missing",
    "touch b.x a.x c.y; echo *.x *.z '*.x' ./?.y",
    "umask 077 && : > f && mkdir d && stat -c '%a %F %n' f d; chmod g+w,u-w f; stat -c %A f",
    "echo x > f; ln -s f l; readlink l; cat l; test -L l && test -f l && [ ! -d l ] && [ -s f ]",
    "mkdir d; echo x > f; cp f d; mv f g; cp -r d e; ls d e g; mv missing x",
    "mkdir -p d/e; touch d/a.t d/e/b.t; find d -maxdepth 1 -name '*.t'; find d -type f -delete; ls d",
    "touch -d '3 days ago' old; touch new; find . -type f -mtime +1; find . -type f -mmin -5",
    "[ 3 -lt 10 ] && [ a != b ] && [ -z '' ] && test x",
    "printf '%s=%d\\n' a 1 b 2; printf 100%%",
    "basename /a/b.c .c; dirname /a/b/ a /",
    "date -u -d @86400 '+%F %T %j %a %b %e %s'; date -u -d '2027-03-01 10:00' -Iseconds",
    "mkdir d; cd d && touch f; cd ..; ls d; sh -c 'cd d; exit 4'; echo $?; ls",
    "timeout 5 sh -c 'exit 7'",
]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("dash"), reason="needs dash and GNU tools")
@pytest.mark.parametrize("line", LIKE_A_REAL_SHELL)
def test_built_in_tools_match_the_real_ones(line, tmp_path):
    env = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
    real = subprocess.run(["dash", "-c", line], cwd=tmp_path, env=env, capture_output=True, umask=0o022)
    assert HostHarness(NO_JAIL).run(line) == CommandResult(real.returncode, real.stdout, real.stderr)


@pytest.mark.parametrize(
    ("line", "status", "seconds"),
    [
        ("sleep 5", 0, 5),
        ("/bin/sleep 1m 0.5", 0, 60.5),
        ("sleep 2 & sleep 3; wait", 0, 3),
        ("timeout 1 sleep 5", 124, 1),
        ("/usr/bin/timeout --kill-after=2s 9s /opt/probe x </dev/null >/dev/null 2>&1", 3, 7),
        ("timeout -s KILL 2 /opt/probe", 137, 2),
        ("flock /tmp/l sleep 4 & sleep 1; flock /tmp/l sleep 1", 0, 5),
        ("flock /tmp/l sleep 4 & sleep 1; flock -n /tmp/l true || wait", 0, 4),
    ],
)
def test_commands_take_simulated_time(line, status, seconds):
    harness = HostHarness(NO_JAIL + "stubs: {commands: [{match: probe, exit: 3, takes: 7}]}")
    assert (harness.run(line).status, harness.seconds) == (status, seconds)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("hostname; whoami; id -u; echo $HOME", "n2\ncarol\n1500\n/home/carol\n"),
        ("id", "uid=1500(carol) gid=1500(carol) groups=1500(carol),5000(physics)\n"),
        ("id -nu 1001; id -Gn carol", "bob\ncarol physics\n"),
        ("getent passwd 1000", "alice:x:1000:1000:alice:/home/alice:/bin/bash\n"),
        ("getent group physics; getent passwd nobody; echo $?", "physics:x:5000:carol\n2\n"),
        ("sudo -u bob id -un; printenv SITE", "bob\nnorth\n"),
        ("sleep 90; date; touch f; stat -c '%Y %U' f", "Fri Jan  1 00:01:30 UTC 2027\n1798761690 carol\n"),
        ("touch f; sudo chown 1000: f; ls -l f", "-rw-r--r-- 1 alice alice 0 Jan  1 00:00 f\n"),
    ],
)
def test_a_command_knows_its_host_user_and_time(line, expected):
    scenario = (
        "users: {carol: {uid: 1500, groups: [physics]}}\nmachine: {shell: false, environment: {SITE: north}}"
    )
    assert HostHarness(scenario).output_of(line, host="n2", user="carol") == expected


STUBS = r"""
stubs:
  commands:
    - {match: "^qpuctl reserve", stdout: "r-17\n", takes: 5}
    - {match: "^qpuctl poll", replies: [{exit: 1, stderr: busy}, {stdout: ready}]}
    - {match: "^qpuctl", exit: 9}
    - {match: 'df \| awk', stdout: whole}
    - {match: "^sleep 99", stdout: first}
"""


def test_the_first_matching_stub_answers_each_command_of_a_line():
    harness = HostHarness(NO_JAIL + STUBS)
    assert (
        harness.output_of("cd /run && qpuctl reserve 'a b' > id; qpuctl other; echo $?; cat id")
        == "9\nr-17\n"
    )
    assert harness.seconds == 5
    assert harness.events(CommandEnded)[0].answered_by == "stub"


def test_a_stub_can_replace_a_whole_line_or_a_built_in_tool():
    harness = HostHarness(NO_JAIL + STUBS)
    assert (harness.output_of("df | awk '{print $4}'"), harness.output_of("sleep 99"), harness.seconds) == (
        "whole",
        "first",
        0,
    )


def test_replies_are_used_in_order_and_the_last_repeats():
    harness = HostHarness(STUBS)
    expected = [CommandResult(1, b"", b"busy"), CommandResult(0, b"ready"), CommandResult(0, b"ready")]
    assert [harness.run("qpuctl poll") for _ in expected] == expected


def test_an_injected_fault_affects_only_the_next_stubbed_command():
    harness = HostHarness(STUBS)
    harness.shell.stubs.inject_fault(InjectCommandFault(fails=True))
    harness.shell.stubs.inject_fault(InjectCommandFault(slowdown=10))
    assert [harness.run(line).status for line in ("true", *["qpuctl reserve"] * 3)] == [0, 1, 0, 0]
    sleeps = [moment.duration_us / SECOND for moment in harness.sim.host_operations if moment.kind == "sleep"]
    assert sleeps == [5, 50, 5]


def test_slurm_commands_are_found_in_any_folder():
    harness = HostHarness(NO_JAIL)
    harness.shell.programs["sinfo"] = lambda process, words, _: CommandResult(
        0, f"{process.host} {words}".encode()
    )
    assert harness.output_of("/opt/slurm/bin/sinfo -o '%N %T' 2>/dev/null") == "n1 ['sinfo', '-o', '%N %T']"


def test_an_unknown_command_exits_127_and_offers_a_stub_that_works():
    harness = HostHarness()
    assert harness.run("/opt/x/kubectl delete pod") == CommandResult(
        127, b"", b"sh: 1: /opt/x/kubectl: not found\n"
    )
    assert [(event.kind, event.name) for event in harness.events(StubWanted)] == [
        ("command", "/opt/x/kubectl")
    ]
    [problem] = harness.problems
    assert problem.rule == "not-modelled"
    assert HostHarness(problem.fix.partition(": ")[2]).run("/opt/x/kubectl delete pod").status == 0


def test_a_line_that_needs_an_unavailable_jail_gives_a_finding():
    harness = HostHarness(NO_JAIL)
    assert harness.run("for i in 1 2; do grep x f; done").status == 127
    assert "needs a real shell" in harness.problems[0].message


def test_a_killed_command_still_ends_in_the_trace():
    harness = HostHarness()
    thread = harness.sim.spawn(
        "hook", "n1", lambda: harness.shell.run(harness.process(), "timeout 50 sleep 40")
    )
    harness.sim.spawn("killer", "n1", lambda: harness.sim.kill(thread), delay_us=SECOND)
    harness.sim.run()
    assert ([event.status for event in harness.events(CommandEnded)], harness.seconds) == ([137], 1)


def test_output_is_limited():
    harness = HostHarness("machine: {limits: {output_mb: 1}}", {"big": "x" * 600_000})
    with pytest.raises(HostLimitExceeded, match="output_mb"):
        harness.run("cat /etc/slurm/big /etc/slurm/big")


PROGRAMS = "echo cat rm mv cp ln find ls test chmod date printf timeout sh env mkdir stat flock touch cd id"
ARGUMENTS = "-c -r -s -p -d -name / .. /tmp f * 1 %s + ' \" \\ $ $X ; && | & > < 2>&1 ( ` ! = \udcff"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(f"{PROGRAMS} {ARGUMENTS}".split(" ")), max_size=7))
def test_any_line_gives_a_status(words):
    assert 0 <= HostHarness(NO_JAIL).run(" ".join(words)).status <= 255
