"""How a batch script decides the end of its job."""

import pytest

from tests.commands.terminal import Terminal


@pytest.mark.parametrize(
    ("script", "state", "exit_code", "seconds", "finding"),
    [
        ("#!/bin/sh\nsleep 20 && exit 4", "FAILED", 4, 20, None),
        ("#!/bin/sh\nif false; then\n  exit 3\nfi", "COMPLETED", 0, 0, "`if false; then ...` on line 2"),
        ("#!/bin/bash -le\nsrun false\nsleep 20", "FAILED", 1, 0, None),
        ("#!/bin/sh\nA=1; export B=2\nsrun sh -c 'exit $A$B'", "FAILED", 2, 0, None),
        ("#!/usr/bin/env python3\nexit(3)", "COMPLETED", 0, 0, "`python3` is not executed"),
    ],
)
def test_the_script_decides_the_result(script, state, exit_code, seconds, finding):
    terminal = Terminal({"job.sh": script})
    terminal.ok("sbatch job.sh")
    terminal.sleep(60)
    expected = {f"JobState={state}", f"ExitCode={exit_code}:0", f"RunTime=00:00:{seconds:02}"}
    assert expected <= set(terminal.ok("scontrol show job 1").split())
    assert [finding in problem.message for problem in terminal.problems] == ([True] if finding else [])
