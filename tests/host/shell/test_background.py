"""A line returns at once from a background command, also if that command needs a real shell."""

import pytest

from tests.host.harness import NO_JAIL, HostHarness, needs_jail
from workbench.sim import SECOND

NOTIFY = "stubs: {commands: [{match: ^notify, takes: 3}]}\n"


def seconds_until_return(host, line):
    def run():
        assert host.shell.run(host.process(), line).status == 0
        return round(host.sim.now_us / SECOND, 1)

    return host.on_thread(run)


@needs_jail
@pytest.mark.parametrize("sh", ["dash", "bash"])
@pytest.mark.parametrize(
    ("line", "returns_after"),
    [
        ("(sleep 5; notify) &", 0),
        ("{ sleep 5; notify; } >/dev/null 2>&1 &", 0),
        ("nohup sh -c 'sleep 5; notify $(hostname)' &", 0),
        ("sleep 5 && echo a | grep a | notify &", 0),
        ("sleep 1; export N=4; (sleep $N; notify) &", 1),
        ("(sleep 2) & (sleep 8) & wait", 8),
    ],
)
def test_a_background_command_runs_to_its_end_in_parallel(line, returns_after, sh):
    host = HostHarness(f"machine: {{sh: {sh}}}\n{NOTIFY}")
    assert (seconds_until_return(host, line), host.seconds, host.problems) == (returns_after, 8, [])


def test_without_a_jail_a_stub_also_runs_in_the_background():
    host = HostHarness(NO_JAIL + NOTIFY)
    assert (seconds_until_return(host, 'notify "$(date)" &'), host.seconds) == (0, 3)


@needs_jail
@pytest.mark.parametrize("line", ["X=1; (echo $X) & wait", "false; (echo $?) & wait"])
def test_a_background_command_that_needs_the_state_of_the_line_stays_in_its_shell(line):
    host = HostHarness()
    assert host.output_of(line) == "1\n"
    assert ["Background commands" in problem.message for problem in host.problems] == [True]


@needs_jail
def test_a_limit_that_ends_a_background_command_is_reported():
    host = HostHarness("machine: {limits: {output_mb: 1}}")
    host.run("(yes) &")
    assert ["more than 1 MB of output" in problem.message for problem in host.problems] == [True]


@needs_jail
@pytest.mark.parametrize(
    ("line", "findings"),
    [
        ("(echo a; sleep 2) & sleep 1; echo b; wait", 1),
        ("(echo a >&2; sleep 2) & (sleep 1; echo b >&2) & wait", 1),
        ("sh -c '(echo a; sleep 2) & sleep 1; echo b; wait' >f", 1),
        ("(echo a; sleep 2) >f & sleep 1; echo b; wait", 0),
        ("(echo a; sleep 2) & wait; echo b", 0),
    ],
)
def test_output_that_may_be_in_the_wrong_order_is_reported(line, findings):
    host = HostHarness()
    host.run(line)
    assert ["wrong order" in problem.message for problem in host.problems] == [True] * findings
