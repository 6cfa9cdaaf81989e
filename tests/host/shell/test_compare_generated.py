"""A command gives the status, outputs and files of the real shell, or else it gives a finding."""

import os
import shutil
import tempfile

import pytest

from tests.host.harness import needs_jail
from tests.host.shell.compare_generated import Case, compare, generate_cases, real_line

pytestmark = [
    needs_jail,
    pytest.mark.skipif(not (shutil.which("dash") and shutil.which("bash")), reason="needs dash and bash"),
]


@pytest.mark.parametrize("sh", ["dash", "bash"])
@pytest.mark.parametrize(
    "line",
    [
        "cat nope a.txt >>log 2>>log",
        "cat *.txt >>b.txt; cat *.none",
        "command -v ./a.txt; echo $?; PATH=.:$PATH; command -v a.txt",
        "if command -v nosuch; then echo found; fi",
        "env -i X=1 awk 'BEGIN { for (name in ENVIRON) print name }'",
        "(env -i timeout 5 awk 'BEGIN { for (name in ENVIRON) print name }')",
        "env -i sh -c 'echo $PATH'",
        "timeout 5 ./a.txt; nice ./d; flock lock ./a.txt",
        "true\ncd nope\n./a.txt\n[ a -eq 1 ]",
        "/bin/rm nope; /bin/sh -c 'cd nope'; flock lock -c 'cd nope'",
        "(/bin/ls -F nope; find . -bogus)",
        "(chmod 444 a.txt; echo more >>a.txt; chmod 644 a.txt)",
        "cp run.sh date; PATH=/tmp/work:$PATH; date today",
        "sleep -1; sleep a b; sync nope; mktemp -q -p nope",
        "test -x /usr/bin/grep && [ -f /bin/sleep ] && echo a | cat /dev/stdin",
        "ls empty empty; ls -d /usr/bin",
        "true || !",
        "cd d\n(cd nope; pwd) & wait",
        "cp -r fl .; cp -r fl a.txt; cp -r broken .; cp fl a.txt; cp a.txt fl",
        "(timeout 5 cat nope a.txt 2>&1)",
        "echo a >2>f",
        "X='a\nb' true >nope/x",
        "command exec true; echo not reached",
        "X=a:~; echo $X; echo a >a.txt/",
    ],
)
def test_a_line_gives_exactly_the_real_result(line, sh):
    assert compare("line", Case(line, sh)) == ("same", {})


def test_a_real_line_cannot_change_the_files_or_devices_of_this_computer():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # The sandbox has its own /tmp.
        os.chmod(folder, 0o777)
        result = real_line(Case(f"touch {folder}/new; test -O /dev/null || echo not the owner"))
        assert (result["stdout"], os.listdir(folder)) == (b"not the owner\n", [])
        assert b"Read-only file system" in result["stderr"]


def test_only_the_first_command_that_reads_gets_the_input():
    assert compare("line", Case("env cat; cat", stdin=b"text\n")) == ("same", {})


def test_dash_says_that_timeout_was_killed():
    assert compare("line", Case("timeout -s KILL 0.01 sleep 5; echo $?")) == ("same", {})


@pytest.mark.parametrize("kind", ["line", "script"])
def test_no_generated_case_differs_without_a_finding(kind):
    results = [(case, *compare(kind, case)) for case in generate_cases(kind, seed=0, count=100)]
    assert [result for result in results if result[1] == "silent"] == []
    assert sum(verdict == "same" for _, verdict, _ in results) >= 40
