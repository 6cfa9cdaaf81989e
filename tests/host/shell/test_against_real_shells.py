"""Command lines give the result of the installed dash or bash, or else a finding says that they may not."""

import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.host.harness import NO_JAIL, HostHarness, needs_jail
from workbench.host.jail import bubblewrap
from workbench.host.process import CommandResult
from workbench.host.shell.real import real_shells
from workbench.sim import SECOND

LINES = Path(__file__).with_name("command_lines.txt").read_text().splitlines()
LINES_THAT_DEPEND_ON_THE_SHELL = [
    r"echo 'a\tb'; echo -e 'a\tb'",
    r"echo -e 'a\tb' | tr a A",
    "echo a{1,2}",
    "[ a == a ]; echo $?",
    "cd nope; echo $?",
    "cd nope/..; echo $?",
    "echo a > nodir/x; echo $?",
    "command -v nosuch; echo $?",
    "bash -c 'seq 2 &> f; cat f'",
]
CREATE_FILES = (
    "mkdir -p d/sub e; ln -s d dl; echo alpha one >a.txt; echo beta >b.txt; echo f >d/f; echo h >d/.hid; "
    "touch empty 1st; echo FOO=bar >env.sh; "
    "printf '%s\\n' '#!/bin/sh' 'echo ran $1' >run.sh; chmod 755 run.sh"
)


@needs_jail
@pytest.mark.parametrize(
    ("shell", "line"),
    [("dash", line) for line in LINES]
    + [(shell, line) for shell in ("dash", "bash") for line in LINES_THAT_DEPEND_ON_THE_SHELL],
)
def test_a_line_gives_the_real_status_and_output(shell, line, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    real = subprocess.run(
        ["sh", "-c", f"{CREATE_FILES}; {line}"],
        executable=shutil.which(shell),
        cwd=tmp_path,
        env={"PATH": "/usr/bin:/bin", "SHELL": "/bin/bash"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        umask=0o022,
    )
    host = HostHarness(f"machine: {{sh: {shell}}}")
    host.output_of(f"mkdir -p {tmp_path}; cd {tmp_path}; {CREATE_FILES}")
    result = host.on_thread(lambda: host.shell.run(replace(host.process(), cwd=str(tmp_path)), line))
    assert (result.status, result.stdout, host.problems) == (real.returncode, real.stdout, [])
    assert bool(result.stderr) == bool(real.stderr)


@needs_jail
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("touch f; ln f g", "hard link"),
        ("touch -t 202001020304 f", "simulated time"),
        ("TZ=EST5 date", "simulated time"),
        ("install -d -o bob d", "simulated owners"),
        ("cp -a /home/bob copy", "simulated owners"),
        ("flock -s f true", "locks of other commands"),
        ("touch f; chgrp nosuch f", "no group `nosuch`"),
        ("false &>/dev/null", "depends on the site's /bin/sh"),
        ("false &>/dev/null & wait", "depends on the site's /bin/sh"),
        ("(true & true)", "Background commands"),
        ("true < /tmp", "is a folder"),
        ("X='[[:digit:]]*'; echo $X", "pattern in `$X`"),
        ("X=/dev/full; echo a >$X", "/dev/full"),
        ("echo 'sleep 1 && touch f &' >s.sh; sh s.sh", "Background commands"),
        ("[[ -e f ]]", "only in bash"),
        ("cat nope >f 2>f", "opened twice"),
        ("sh -c 'echo a; echo b >/dev/stdout' >f", "opened twice"),
        ("echo a >f; grep a f >>f", "also receives its output"),
        ("mkdir -p d/sub; cp -r d d/sub", "into itself"),
        ("ln -s /home l; chown -R bob l", "symbolic link itself"),
        ("rm caf\u00e9", "may quote"),
        ("echo a | (timeout 5 cat)", "without the input"),
        ("(umask 277; echo a >f)", "umask"),
        ("export X='a b'; flock lock -c 'echo a >$X'", "ambiguous redirect"),
        ("grep -c MemTotal /proc/meminfo", "your own computer"),
        ("bash -c 'echo $EPOCHSECONDS'", "your computer's clock"),
        ("bash -c 'timeout -s KILL 1 sleep 5'", "SIGKILL"),
        ("bash -c printenv", "SHLVL"),
        ("exec $UNSET", "name of a program"),
        ("sudo -i true", "does not support these arguments"),
    ],
)
def test_a_result_that_may_differ_is_reported(line, message):
    host = HostHarness()
    host.run(line)
    assert [message in problem.message for problem in host.problems] == [True]


@needs_jail
def test_a_real_tool_sees_the_name_of_the_simulated_host():
    assert HostHarness().output_of("env -i bash -c 'echo $HOSTNAME'", host="n2") == "n2\n"


def test_a_relative_date_is_not_taken_for_a_second_format():
    assert HostHarness(NO_JAIL).output_of("date -d '+1 day' +%F") == "2027-01-02\n"


@pytest.mark.parametrize(
    ("arguments", "findings"),
    [
        ("-i -t slurm -p local0.info -- -N 2", 0),
        ("-s text", 1),
        ("-n loghost text", 1),
        ("-p nosuch text", 1),
    ],
)
def test_logger_succeeds_and_reports_the_options_that_are_not_simulated(arguments, findings):
    host = HostHarness(NO_JAIL)
    assert (host.output_of(f"logger {arguments}"), len(host.problems)) == ("", findings)


@pytest.mark.parametrize("line", ["test -d /proc/77", "[ -e /proc/77/status ]", "cat /proc/77/status"])
def test_a_missing_process_folder_is_reported_until_the_scenario_adds_it(line):
    host = HostHarness(NO_JAIL)
    assert host.run(line).status == 1
    assert ["no folder in /proc" in problem.message for problem in host.problems] == [True]
    host = HostHarness(NO_JAIL + "stubs: {files: {/proc/77/status: ''}}")
    assert (host.run(line).status, host.problems) == (0, [])


def test_a_program_that_has_a_stub_is_installed_under_its_full_path():
    host = HostHarness(NO_JAIL + "stubs: {commands: [{match: ^curl, stdout: ok}]}")
    assert host.output_of("test -x /usr/bin/curl && [ -f /opt/bin/curl ] && /usr/bin/curl") == "ok"
    assert host.run("test -e /tmp/curl.log || test -x /usr/bin/wget").status == 1


@pytest.mark.parametrize(("match", "findings"), [("^curl", 1), ("^curl.*jq", 0)])
def test_without_a_jail_a_stub_for_one_command_does_not_replace_the_line_silently(match, findings):
    host = HostHarness(NO_JAIL + f"stubs: {{commands: [{{match: '{match}', stdout: ok}}]}}")
    assert (host.output_of("curl -s URL | jq .hours"), len(host.problems)) == ("ok", findings)


@pytest.mark.parametrize(
    ("match", "line", "findings"),
    [
        ("curl", "echo $(curl URL | jq .hours)", 1),
        ("curl", "if false; then curl URL; fi", 1),
        ("curl", "for i in 1 2; do curl URL; done", 1),
        ("curl", "curl ~/URL", 0),
        ("^echo .*curl.*jq", "echo $(curl URL | jq .hours)", 0),
        ("^if .*curl", "if false; then curl URL; fi", 0),
    ],
)
def test_without_a_jail_a_stub_for_a_nested_command_does_not_replace_the_line_silently(match, line, findings):
    host = HostHarness(NO_JAIL + f"stubs: {{commands: [{{match: '{match}', stdout: ok}}]}}")
    assert (host.output_of(line), len(host.problems)) == ("ok", findings)


@pytest.mark.parametrize(
    "form",
    [
        "[ {} ]",
        pytest.param("(test {})", marks=needs_jail),
        pytest.param("if [ {} ]; then true; else false; fi", marks=needs_jail),
    ],
)
@pytest.mark.parametrize(
    ("condition", "status", "findings"),
    [
        ("-x /usr/bin/curl", 0, 0),
        ("-f /opt/vendor/tool", 0, 0),
        ("-x /opt/site/bin/curl", 0, 1),
        ("-x /home/alice/bin/curl", 0, 1),
        ("-f /opt/site/bin/curl.disabled", 1, 0),
        ("-e /opt/vendor/tool.conf", 1, 0),
        ("-e /tmp/curl", 1, 0),
        ("-f /usr/bin/wget", 0, 0),
        ("-f /opt/site/quota", 0, 0),
        ("-x /opt/vendor/tool.py", 0, 1),
        ("-x /opt/helpers/acct.py", 0, 0),
        ("-f /opt/helpers/acct.conf", 1, 0),
        ("-x /srv/tools/any", 0, 0),
        ("-f /srv/tools/maintenance.flag", 1, 0),
    ],
)
def test_both_shells_find_a_stubbed_program_at_the_same_paths(form, condition, status, findings):
    patterns = ("^curl", "^wget.*", "^/opt/vendor/tool", "^/opt/site/quota.*", "^/srv/.*", "^/opt/helpers/")
    stubs = ", ".join(f"{{match: {pattern}}}" for pattern in patterns)
    host = HostHarness(f"stubs: {{commands: [{stubs}]}}")
    assert (host.run(form.format(condition)).status, len(host.problems)) == (status, findings)


@needs_jail
def test_a_real_stdbuf_finds_a_stub():
    host = HostHarness("stubs: {commands: [{match: ^notify, stdout: sent}]}")
    assert host.run("(stdbuf -o L notify)").stdout == b"sent"


@needs_jail
@pytest.mark.parametrize(
    "wrapper",
    ["env", "/usr/bin/env", "LC_ALL=C.UTF-8 env", "nice", "nohup", "setsid -w", "stdbuf -o L", "xargs"],
)
def test_a_program_that_a_real_wrapper_cannot_find_is_reported(wrapper):
    host = HostHarness()
    assert host.run(f"({wrapper} $(echo no)tify)").status == 127
    assert [problem.subject for problem in host.problems] == ["notify"]


@needs_jail
def test_a_simulated_tool_outside_the_scripts_own_path_is_not_reported():
    host = HostHarness()
    assert (host.run("(env PATH=/nope id)").status, host.problems) == (127, [])


@needs_jail
def test_a_real_setsid_finds_a_stub():
    host = HostHarness("stubs: {commands: [{match: ^notify, stdout: sent}]}")
    assert (host.output_of("(setsid -w notify)"), host.problems) == ("sent", [])


def test_sudo_keeps_the_environment_only_on_request():
    line = "export X=1; sudo -E -u bob printenv X USER; sudo printenv X || echo unset"
    assert HostHarness(NO_JAIL).output_of(line) == "1\nbob\nunset\n"


@needs_jail
def test_comments_and_redirections_in_a_bash_script_are_not_taken_for_background_commands():
    host = HostHarness(files={"s.sh": "#!/bin/bash\n# Do not add &\necho a &>/dev/null\n"})
    assert (host.output_of("/etc/slurm/s.sh"), host.problems) == ("", [])


@needs_jail
@pytest.mark.parametrize("line", ["(unset USER; sbatch)", "(env -u USER sbatch)", "(env -i sbatch)"])
def test_a_simulated_command_does_not_see_a_variable_that_the_real_shell_removed(line):
    host = HostHarness()
    host.shell.programs["sbatch"] = lambda process, *_: CommandResult(
        0, process.env.get("USER", "-").encode()
    )
    assert host.output_of(f"(sbatch); {line}") == "root-"


@needs_jail
def test_a_lock_on_a_descriptor_excludes_other_commands_until_it_is_closed():
    host, statuses = HostHarness(), []

    def try_lock():
        statuses.append(host.shell.run(host.process(), "flock -n lock true").status)

    for seconds in (5, 15):
        host.sim.spawn("other", "n1", try_lock, delay_us=seconds * SECOND)
    host.output_of("(flock 9; sleep 10) 9>lock; sleep 10")
    assert (statuses, host.problems) == ([1, 0], [])


@needs_jail
def test_a_user_cannot_touch_the_file_of_another_user_in_a_real_shell():
    host = HostHarness()
    result = host.run("(touch /etc/passwd)", user="alice")
    assert result == CommandResult(1, b"", b"touch: cannot touch '/etc/passwd': Permission denied\n")
    assert [problem.rule for problem in host.problems] == ["permission-denied"]


def test_without_a_jail_the_finding_names_the_program_that_needs_a_stub():
    host = HostHarness(NO_JAIL)
    host.run("echo a | sed s/a/b/")
    [problem] = host.problems
    assert problem.subject == "sed"
    assert HostHarness(NO_JAIL + problem.fix.partition(": ")[2]).run("echo a | sed s/a/b/").status == 0


@needs_jail
def test_a_missing_shell_is_reported(monkeypatch):
    installed = real_shells.probe()
    tools = {name: path for name, path in installed.tools.items() if name != "dash"}
    monkeypatch.setattr(real_shells, "probe", lambda: replace(installed, tools=tools))
    host = HostHarness()
    assert host.output_of("(echo a)") == "a\n"
    assert ["dash is not installed" in problem.message for problem in host.problems] == [True]


@needs_jail
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("(tac)", b"simulated"),
        ("(/usr/bin/tac)", b"simulated"),
        ("(name=ta; ${name}c)", b"simulated"),
        ("(PATH=/usr/bin:/bin env tac)", b"simulated"),
        ("(echo real | $(dirname $(readlink -f /bin/sh))/tac)", b""),
    ],
)
def test_an_installed_slurm_command_never_runs(line, expected, monkeypatch):
    """The harmless program `tac` plays the part of a Slurm command that is installed in /usr/bin."""
    monkeypatch.setattr(bubblewrap, "SLURM_PROGRAMS", ("tac",))
    host = HostHarness()
    host.shell.programs["tac"] = lambda *_: CommandResult(0, b"simulated")
    assert host.run(line).stdout == expected
