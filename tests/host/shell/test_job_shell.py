"""The shell that simulates batch scripts."""

import shutil
import subprocess
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.host.shell.job_shell import JobShell
from workbench.sim import SECOND


class FakeTask:
    killed = has_visible_output = sh_is_bash = False

    def __init__(self):
        self.seconds, self.steps, self.findings = 0, [], []

    def sleep(self, duration_us):
        self.seconds += duration_us / SECOND

    def srun(self, words, env):
        """Record the arguments and the exported value of X. The first argument is the exit status."""
        self.steps.append("|".join([env.get("X", ""), *words[1:]]))
        return int(words[1])

    def not_modelled(self, message, fix):
        self.findings.append(message)


def run(script):
    task = FakeTask()
    task.status = JobShell.start(task, {"SLURM_JOB_ID": "7"}).run_script(script)
    return task


@pytest.mark.parametrize(
    ("script", "status", "seconds"),
    [
        ("sleep 20 && exit 4", 4, 20),
        ("sleep 1m 5 >/dev/null || exit 4", 0, 65),
        ("sleep soon", 1, 0),
        ("set -euo pipefail\nfalse | true\nsleep 5", 1, 0),
        ("false | sleep 2; exit $?", 0, 2),
        ("exec 2>&1; exec sleep $SLURM_JOB_ID; exit 3", 0, 7),
        ('echo "started on $(hostname) with ${X:-nothing}"; exit -1', 255, 0),
    ],
)
def test_a_supported_script_gives_no_finding(script, status, seconds):
    task = run(script)
    assert (task.status, task.seconds, task.findings) == (status, seconds, [])


@pytest.mark.parametrize(
    "construct",
    [
        "if false; then\n  exit 3\nfi",
        "if true; then if false; then echo fi; else exit 3; fi; elif x; then :; fi >log",
        "for i in do_this 'done'; do\n  sleep 9 # done\ndone",
        "for ((i = 0; i < 3; i++)); do exit 3; done",
        "while read line; do exit 3; done <<END\ndone\nexit 3\nEND",
        "case $X in\n  (a | b) exit 3 ;;\n  'c)') ;;\n  *) sleep 9\nesac",
        "cleanup() { exit 3; }",
        "function cleanup\n{\n  exit 3\n}",
        "{ sleep 9; exit 3; }",
        "(sleep 9; exit 3)",
        "[[ -n $X && ( a < b ) ]]",
        "(( X = 1 << 2 ))",
        "LIST=(a ')' b)",
        "X=$(case a in a) sleep 9;; esac)",
        "echo `sleep 9`",
        "sleep ${X:-9}",
        "sleep $((1 + (2)))",
        "sleep $RANDOM",
        "set -n",
    ],
)
def test_an_unsupported_construct_is_skipped_as_a_whole(construct):
    task = run(f"sleep 1\n{construct}\nsleep 2")
    assert (task.status, task.seconds) == (0, 3)
    [finding] = task.findings
    assert "on line 2 of the job's script" in finding
    assert "was skipped" in finding


@pytest.mark.parametrize(
    ("script", "status", "seconds", "expected"),
    [
        ("python a.py && exit 4", 4, 0, "depends on the exit status of `python`"),
        ("cd /data || exit 4", 0, 0, "depends on the exit status of `cd`"),
        ("echo a >/data/f || exit 4", 0, 0, "depends on the exit status of `echo a >/data/f`"),
        ("! grep -q a f", 1, 0, "depends on the exit status of `grep`"),
        ("sh -c 'python a.py'; exit $?", 0, 0, "depends on the exit status of `python`"),
        ("T=5; if true; then T=9; fi; sleep $T", 0, 0, "`sleep $T` on line 1"),
        ("source settings.sh; sleep $T", 0, 0, "`sleep $T` on line 1"),
        (': "${T:=9}"; sleep $T', 0, 0, "`sleep $T` on line 1"),
        ("T=5; echo $((T += 4)); sleep $T", 0, 0, "`sleep $T` on line 1"),
        ("T=5; printf -v T %d 9; sleep $T", 0, 0, "`sleep $T` on line 1"),
        ("set -u; sleep 1$T", 0, 0, "`sleep 1$T` on line 1"),
        ("set -u; echo $T", 0, 0, "`echo $T` on line 1"),
        ("set -u; : <<END\n$T\nEND", 0, 0, "here-document"),
        ("IFS=1; T=212; sleep $T", 0, 0, "`sleep $T` on line 1"),
        ("cd /data; srun 0 $PWD", 0, 0, "may have been started with wrong arguments"),
        ("srun 0 *.dat", 0, 0, "may have been started with wrong arguments"),
        ("PATH=/opt/bin; sleep 5", 0, 5, "without /usr/bin"),
        ("./sleep 5", 0, 0, "`sleep` is not executed"),
        ("id nosuch", 0, 0, "`id` is not executed"),
        ("exec cd /data", 0, 0, "`cd` is not executed"),
        ("exit 1 2", 2, 0, "assumed to exit with status 2"),
        ("sh -c 'set -o pipefail'", 0, 0, "no pipefail"),
        ("sleep() { :; }; sleep 5", 0, 0, "`sleep` is not executed"),
        ("sleep 5 && exit 3 & wait", 0, 5, "runs in the background"),
        ("sleep 5 | sleep 5", 0, 10, "one after the other"),
        ("srun 3 $(date)", 0, 0, "may have been started with wrong arguments"),
        ("sleep 5\nif true; then\nexit 3", 0, 5, "line 2 of the job's script cannot be parsed"),
        ("exit ${X:-3}; sleep 5", 0, 0, "`exit ${X:-3}` on line 1"),
        ("true\nsh -c '(exit 3)'", 0, 0, "on line 1 of the job's `sh -c` command"),
        ("""export X='sh -c "$X"'; sh -c "$X" """, 0, 0, "`sh` is not executed"),
    ],
)
def test_every_assumption_is_reported(script, status, seconds, expected):
    task = run(script)
    assert (task.status, task.seconds) == (status, seconds)
    assert expected in task.findings[-1]


COMMANDS = [
    *[
        "true",
        "false",
        "! true",
        "! false",
        ": 'exit 9; #'",
        "true | false",
        "exit 4 | true",
        "exit",
        "exit 3",
    ],
    "set -e",
    "set +e",
    "X=1",
    "X='a  b'",
    "export X",
    "export X=$X.",
    "X=2 srun 0",
    "exit $?",
    "srun 0 $X",
    'srun 5 "$X" \'$X\' "a && b"',
    "srun 0 a\\\nb \\\n c",
    "srun 0 a#b \\; $?",
    "! srun 2",
    "sh -c 'srun 6 $X || exit 7'",
    "sh -c 'false; true'",
    "srun 0 2>&1 </dev/null",
]
SEPARATORS = [
    "; ",
    "\n",
    " && ",
    " || ",
    " &&\n\n",
    " || # exit 8\n",
    " # it's; exit 8 \\\n",
    " <<END\nexit 8\n'\nEND\n",
    " <<-'END' &&\n\texit 8\n\tEND\n",
]
FAKE_SRUN = '#!/bin/sh\nIFS="|"; echo "$X|$*" >>steps; exit "$1"\n'


@pytest.mark.skipif(not shutil.which("dash"), reason="needs dash")
@pytest.mark.parametrize("seed", range(4))
def test_generated_scripts_behave_as_in_dash(seed, tmp_path):
    (tmp_path / "srun").write_text(FAKE_SRUN)
    (tmp_path / "srun").chmod(0o755)
    (tmp_path / "sh").symlink_to(shutil.which("dash"))
    steps, rng = tmp_path / "steps", Random(seed)
    for _ in range(75):
        script = "".join(rng.choice(COMMANDS) + rng.choice(SEPARATORS) for _ in range(6)) + rng.choice(
            COMMANDS
        )
        steps.write_text("")
        real = subprocess.run(["sh", "-c", script], cwd=tmp_path, env={"PATH": str(tmp_path)})
        task = run(script)
        expected = (real.returncode, steps.read_text().splitlines(), [])
        assert (task.status, task.steps, task.findings) == expected, script


TOKENS = "if then fi for do done case in esac { } ( ) (( [[ ]] $( ${ ` ' \" \\ ; ;; & && | < << > = ! # \n"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(f"{TOKENS} a X=1 $X set -o exit export exec sleep sh -c".split(" ")), max_size=9)
)
def test_any_text_gives_a_status(words):
    assert 0 <= run(" ".join(words)).status <= 255


def test_very_deep_nesting_is_a_syntax_error():
    assert "cannot be parsed" in run("$(" * 5000).findings[0]


@pytest.mark.parametrize(
    ("shell_name", "sh_is_bash", "status"), [("sh", False, 0), ("sh", True, 5), ("bash", False, 5)]
)
def test_a_redirection_of_both_outputs_follows_the_shell(shell_name, sh_is_bash, status):
    task = FakeTask()
    task.sh_is_bash = sh_is_bash
    assert JobShell.start(task, {}).run_script("false &>/dev/null || exit 5", shell_name) == status
    assert any("`&>`" in finding for finding in task.findings) == (status == 0)
