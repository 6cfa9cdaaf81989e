"""Tests the real shell: its integration with the simulation, its isolation and its journal."""

import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.host.harness import HostHarness, needs_jail
from workbench.host.jail.jail import Jail
from workbench.host.limits import HostLimitExceeded
from workbench.host.process import CommandResult
from workbench.host.shell.real import real_shells
from workbench.sim import SECOND
from workbench.trace.events import CommandEnded

STUBS = r"""
stubs:
  commands:
    - {match: "^qpuctl reserve", stdout: "id: r-17\n", takes: 5}
    - {match: "site-probe", stdout: "up\n"}
  files:
    /srv/key: {text: "secret\n", owner: alice, mode: "0400"}
"""
SCRIPT = "#!/bin/sh\nTOOL=/opt/site/site-probe\n$TOOL\nqpuctl reserve | cut -c5-\nsinfo -h\n"


def make_harness(scenario=STUBS):
    harness = HostHarness(scenario, {"helper.sh": SCRIPT})
    harness.shell.programs["sinfo"] = lambda _, words, stdin: CommandResult(
        0, " ".join(words).encode() + stdin
    )
    return harness


@needs_jail
@pytest.mark.parametrize(
    ("line", "expected", "seconds"),
    [
        ("for i in 1 2 3; do /bin/sleep 10; done; echo $(date +%T)", "00:00:30\n", 30),
        ("echo $(hostname) $(id -un) $(getent passwd 1001 | cut -d: -f1) $USER", "n1 root bob root\n", 0),
        ("qpuctl reserve | awk '{print $2}'", "r-17\n", 5),
        ("/etc/slurm/helper.sh", "up\nr-17\nsinfo -h", 5),
        ("echo in | tr a-z A-Z | sinfo", "sinfoIN\n", 0),
        ("seq 2 | while read n; do sinfo $n; done", "sinfo 1sinfo 2", 0),
        ("(timeout 2 sh -c 'while :; do sleep 1; done'); echo $?", "124\n", 2),
        ("yes | head -2", "y\ny\n", 0),
        ("exec 3</srv/key; stat -L -c %u:%a /proc/$$/fd/3; cat <&3", "1000:400\nsecret\n", 0),
        ("(touch f; sleep 200; touch g; find . -type f -mmin +2 -exec echo old {} +)", "old ./f\n", 200),
    ],
)
def test_a_real_shell_uses_simulated_time_and_commands(line, expected, seconds):
    harness = make_harness()
    assert (harness.output_of(line), harness.seconds, harness.problems) == (expected, seconds, [])


@needs_jail
def test_files_are_synced_in_both_directions():
    harness = make_harness()
    harness.output_of("mkdir old; echo x >old/f; echo one >kept; chown bob kept")
    harness.output_of(
        "(rm -r old; mkdir -p a/b; sed s/one/two/ kept >a/b/f; ln -s a/b l; mv kept moved; chmod 0 a)"
    )
    assert harness.output_of("ls; cat l/f; stat -c '%U %a' moved a") == "a\nl\nmoved\ntwo\nbob 644\nroot 0\n"


@needs_jail
def test_a_waiting_shell_sees_what_another_thread_writes():
    harness = make_harness()
    files = harness.machines.files("n1")
    harness.sim.spawn("other", "n1", lambda: files.write("/tmp/go", b"now"), delay_us=25 * SECOND)
    assert (harness.output_of("until [ -e go ]; do sleep 10; done; cat go"), harness.seconds) == ("now", 30)


@needs_jail
def test_an_unknown_command_is_reported_even_if_its_errors_are_discarded():
    harness = make_harness()
    assert harness.output_of("if kubectl get pods 2>/dev/null; then echo yes; else echo $?; fi") == "127\n"
    assert ["kubectl" in problem.message for problem in harness.problems] == [True]


def disable_jail(monkeypatch):
    monkeypatch.setattr(real_shells, "probe", lambda: "bubblewrap is not installed.")


@needs_jail
@pytest.mark.parametrize(
    "line",
    [
        "(echo a >f; /etc/slurm/helper.sh >>f; sleep 1; rm /srv/key; cat f; exit 3)",
        "timeout 3 sh -c 'for i in 1 2 3; do echo $i >f; sleep 2; done'",
    ],
)
def test_a_replay_needs_no_jail(line, monkeypatch):
    live, replay = make_harness(), make_harness()
    done = live.run(line)
    disable_jail(monkeypatch)
    replay.shell.real_shells.load_recorded(live.journal, mark_missing=True)
    assert (replay.run(line), replay.sim.events) == (done, live.sim.events)


@needs_jail
def test_a_replay_marks_commands_missing_from_its_journal():
    live, replay = make_harness(), make_harness()
    live.run("(echo old)")
    replay.shell.real_shells.load_recorded(live.journal, mark_missing=True)
    assert [replay.output_of(line) for line in ("(echo new)", "(echo old)")] == ["new\n", "old\n"]
    assert [event.afresh for event in replay.events(CommandEnded)] == [True, False]


def test_a_run_that_had_no_jail_replays_the_same_with_one(monkeypatch):
    live, replay = make_harness(), make_harness()
    with monkeypatch.context() as patch:
        disable_jail(patch)
        assert live.run("(echo a)").status == 127
    replay.shell.real_shells.load_recorded(live.journal, mark_missing=True)
    replay.run("(echo a)")
    assert replay.sim.events == live.sim.events
    assert "bubblewrap is not installed" in live.problems[0].message


@pytest.fixture
def outside_folder():
    """A real folder that anyone may read and write, so that only the jail protects it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "secret").write_text("private")
        (folder / "secret").chmod(0o666)
        folder.chmod(0o777)
        yield folder
        assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("secret", "private")]


@needs_jail
@pytest.mark.parametrize(
    "line",
    [
        "(cat {0}/secret; echo x >{0}/secret; touch {0}/new; rm -rf {0})",
        "(cd /etc/slurm/../../../..; cat .{0}/secret /proc/1/root{0}/secret)",
        "(ln -s {0}/secret l; ln -s {0} d); cat l d/secret",
        "(ln -s {0}/secret l; ln -s {0} d; sleep 1; cat l d/secret)",
        "(ln -s {0}/secret /.workbench/calls/$$.out; exec hostname)",
        "(for f in words input reply; do ln -s {0}/secret /.workbench/calls/7.$f; done;"
        " echo 7 >/.workbench/requests; sleep 1)",
    ],
)
def test_the_jail_reaches_no_file_of_the_user(line, outside_folder):
    harness = make_harness()
    harness.run(line.format(outside_folder))
    assert harness.journal[0].ended == "exited"
    assert "private" not in repr(harness.sim.events)


@needs_jail
def test_replacing_a_folder_with_a_link_cannot_redirect_a_write_outside(outside_folder):
    harness = make_harness()
    files = harness.machines.files("n1")

    def write_meanwhile():
        files.remove("/tmp/d")
        files.write("/tmp/d/secret", b"overwritten")

    harness.sim.spawn("other", "n1", write_meanwhile, delay_us=SECOND)
    assert harness.output_of(f"(ln -s {outside_folder} d; sleep 2; cat d/secret)") == "overwritten"


@needs_jail
def test_the_jail_has_none_of_the_users_variables(monkeypatch):
    monkeypatch.setenv("WORKBENCH_TEST_TOKEN", "private")
    output = make_harness().run("(env; cat /proc/*/environ)").stdout
    assert b"USER=root" in output
    assert b"private" not in output


@needs_jail
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_jail_reaches_no_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done = make_harness().run(f"(bash -c 'echo hello >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}')")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert b"Connection refused" in done.stderr


@needs_jail
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("while :; do :; done", "1 s of real time"),
        ("(yes)", "1 MB of output"),
        ("(head -c 2000000 /dev/zero >f)", "1 MB to files"),
        ("(seq 50 | xargs touch)", "20 files"),
        ("(for i in $(seq 100); do tail -f /dev/null & done)", "32 processes"),
        ("(head -c 100000000 /dev/zero | tail -n 1)", "32 MB of memory"),
    ],
)
def test_limits_end_a_shell_and_leave_nothing_behind(line, message):
    seconds = 1 if "real time" in message else 120  # A busy machine must not reach that limit first.
    others = "output_mb: 1, files_mb: 1, files: 20, memory_mb: 32"
    harness = make_harness(f"machine: {{limits: {{real_seconds: {seconds}, {others}}}}}")
    open_before = os.listdir("/proc/self/fd")
    with pytest.raises(HostLimitExceeded, match=message):
        harness.run(line)
    assert os.listdir("/proc/self/fd") == open_before


WORKER_TO_KILL = """
from tests.host.harness import HostHarness
harness = HostHarness()
harness.shell.programs["sinfo"] = lambda *_: (print("running", flush=True), input())
harness.run("(tail -f /dev/null & sinfo)")
"""


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for task in tasks for child in task.read_text().split()]
    return children + [inner for child in children for inner in descendants(child)]


@needs_jail
def test_a_jail_ends_when_the_worker_process_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", WORKER_TO_KILL], cwd=Path(__file__).parents[3], **pipes
    ) as engine:
        assert engine.stdout.readline() == b"running\n"
        handles = [os.pidfd_open(int(pid)) for pid in descendants(engine.pid)]
        engine.kill()
    ended = [bool(select.select([handle], [], [], 20)[0]) for handle in handles]
    for handle in handles:
        os.close(handle)
    assert len(ended) >= 4
    assert all(ended)


@needs_jail
@pytest.mark.parametrize(("path", "is_opened"), [("/tmp/lock", True), ("/tmp/../tmp/lock", False)])
def test_a_lock_path_with_two_dots_is_never_opened(path, is_opened, monkeypatch):
    """A script can write a shim's request itself, and `..` from the jail's root leads out of the jail."""
    opened = []
    monkeypatch.setattr(Jail, "is_unlocked", lambda _, path: opened.append(path))
    forge = f"printf {path} >/.workbench/calls/$$.lock; exec flock -n descriptor"
    HostHarness().run(f"touch /tmp/lock; (sh -c '{forge}'; sleep 1)")
    assert opened == [path] * is_opened
