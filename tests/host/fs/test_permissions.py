"""File permissions for users other than root, and the finding `permission-denied`."""

import json

import pytest

from tests.host.fs.kernel_cases import RESULTS, run_simulated
from tests.host.harness import NO_JAIL, HostHarness, needs_jail
from tests.lua.stdlib.harness import VERSIONS, run_script
from workbench.host.fs.from_trace import files_after_events

SCENARIO = """
users:
  carol: {uid: 1002, groups: [lab]}
stubs:
  files:
    /srv/secret: {text: "secret\\n", mode: "0600"}
    /srv/lab: {text: "lab\\n", group: lab, mode: "0640"}
    /srv/public: "public\\n"
    /srv/closed/: {mode: "0700"}
    /srv/closed/open/f: "inner\\n"
    /srv/tool: {text: "#!/bin/sh\\necho ran\\n", mode: "0744"}
    /tmp/roots: "root\\n"
"""
SLURM_CONF = "NodeName=n1\nPartitionName=main Nodes=n1\nSlurmUser=slurm\n"


def refused_paths(host):
    assert {problem.rule for problem in host.problems} <= {"permission-denied"}
    return [problem.subject for problem in host.problems]


def test_generated_operations_have_the_results_that_were_recorded_on_linux():
    for seed, recorded in enumerate(json.loads(RESULTS.read_text())):
        result, problems = run_simulated(seed)
        assert result == recorded, f"case {seed}"
        operation, status, output, _ = recorded
        was_refused = any("Permission denied" in line or "not permitted" in line for line in output)
        if operation.startswith(("test", "posix.access")):
            assert not problems, f"case {seed}"
        elif was_refused:
            assert {problem.rule for problem in problems} == {"permission-denied"}, f"case {seed}"
        elif status == 0 and "*" not in operation and "searchpath" not in operation:
            assert not problems, f"case {seed}"


def test_the_finding_names_the_user_the_permissions_and_the_lines():
    run = run_script(
        'io.open("/run/session", "w"):close()\n'
        'os.execute("chown bob /run/session; chmod 600 /run/session")\n'
        'os.execute("sudo -u alice cat /run/session")\n'
    )
    [problem] = run.host.problems
    assert (problem.rule, problem.file, problem.line) == ("permission-denied", "main.lua", 3)
    assert problem.message == (
        'The user alice may not read /run/session on n1, so the operation failed with "Permission denied". '
        "That needs read permission on the file /run/session, which has the owner bob, the group root and "
        "the mode 0600. It was created at main.lua:1. Its owner or mode was last set at main.lua:2."
    )


def test_the_finding_names_the_folder_that_is_in_the_way():
    host = HostHarness(SCENARIO)
    host.run("cat /srv/closed/open/f", user="alice")
    assert "search (x) permission on the folder /srv/closed, which" in host.problems[0].message
    assert "`/srv/closed/` under `stubs.files`" in host.problems[0].fix


def test_a_relative_path_needs_no_permission_above_the_working_directory():
    assert HostHarness(SCENARIO).output_of("cd /srv/closed/open; sudo -u alice cat f") == "inner\n"


@pytest.mark.parametrize("stubs", ["", "  commands: [{match: tool, stdout: ran}]\n"])
def test_a_program_needs_execute_permission_even_if_it_has_a_stub(stubs):
    host = HostHarness(SCENARIO + stubs + NO_JAIL)
    result = host.run("/srv/tool", user="alice")
    assert (result.status, result.stdout, result.stderr) == (
        126,
        b"",
        b"sh: 1: /srv/tool: Permission denied\n",
    )
    result = host.run("PATH=/srv tool", user="alice")
    assert (result.status, result.stdout, result.stderr) == (127, b"", b"sh: 1: tool: Permission denied\n")
    assert refused_paths(host) == ["/srv/tool", "/srv/tool"]


@pytest.mark.parametrize("version", VERSIONS)
def test_require_skips_an_unreadable_module_and_suggests_no_stub(version):
    source = 'package.path = "/srv/closed/?.lua;/etc/slurm/?.lua"\nrequire("site")'
    scenario = SCENARIO + '    /etc/slurm/site.lua: {mode: "0600"}\n'
    run = run_script(source, version, scenario, {"site.lua": "return 1"}, user="alice")
    assert "module 'site' not found" in run.failure
    assert refused_paths(run.host) == ["/etc/slurm/site.lua"]
    assert run.host.problems[0].line == 2


def test_a_command_inherits_the_umask_of_the_script():
    source = 'require("posix.sys.stat").umask(63); io.write(io.popen("touch f; stat -c %a f"):read("*a"))'
    assert run_script(source).output == "600\n"


def test_a_project_file_keeps_its_text_and_the_mode_from_the_scenario():
    host = HostHarness('stubs: {files: {/etc/slurm/a.lua: {mode: "0640", group: bob}}}', {"a.lua": "old"})
    assert host.output_of("cat /etc/slurm/a.lua", user="bob") == "old"
    host.machines.replace_project_file("a.lua", b"new")
    assert host.output_of("cat /etc/slurm/a.lua", user="bob") == "new"
    assert host.run("cat /etc/slurm/a.lua", user="alice").status == 1


@pytest.mark.parametrize(
    ("user", "writable"),
    [
        ("alice", "/dev/shm /home/alice /home/alice/.config /run/lock /scratch /tmp /var/tmp"),
        (
            "slurm",
            "/dev/shm /run/lock /run/slurmctld /scratch /srv/logs /srv/state /tmp /var/lib/slurm "
            "/var/log/slurm /var/spool/slurmctld /var/tmp",
        ),
    ],
)
def test_the_folders_that_a_user_may_write_to(user, writable):
    settings = (
        "StateSaveLocation=/srv/state\nSlurmctldLogFile=/srv/logs/ctld\nSlurmctldPidFile=/run/ctld.pid\n"
    )
    scenario = "machine: {shared: [/scratch, /home]}\nstubs: {files: {/home/alice/.config/a: x, /tmp/: ''}}"
    host = HostHarness(scenario, {"slurm.conf": SLURM_CONF + settings})
    folders = [path for path, node in host.machines.files("n1").disk.root.walk("/") if node.kind == "folder"]
    assert [path for path in folders if not host.run(f"test -w {path}", user=user).status] == writable.split()
    assert not host.problems


def test_a_group_can_be_rebuilt_from_events():
    host = HostHarness(SCENARIO)
    host.output_of("touch f; chown alice:lab f")
    node = files_after_events(host.setup, host.sim.events, "n1").children["tmp"].children["f"]
    assert (node.owner, node.group) == ("alice", "lab")


@needs_jail
@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("grep . /srv/secret", "/srv/secret"),
        ("(sleep 1; head /srv/secret)", "/srv/secret"),
        ("sed p /srv/lab 2>&1", "/srv/lab"),
        ("wc /srv/closed/open/f", "/srv/closed/open/f"),
        ("(echo x >/srv/public)", "/srv/public"),
        ("(echo x >/run/new)", "/run"),
        ("(mkdir /new)", "/"),
        ("(/srv/tool)", "/srv/tool"),
        ("(chmod 644 /srv/secret)", "/srv/secret"),
        ("(rm -f /tmp/roots)", "/tmp/roots"),
    ],
)
def test_a_real_shell_is_refused_and_changes_nothing(line, path):
    host = HostHarness(SCENARIO)
    before = host.machines.files("n1").disk.root
    result = host.run(line, user="alice")
    assert result.status != 0
    assert (result.stdout + result.stderr).endswith((b"Permission denied\n", b"Operation not permitted\n"))
    assert refused_paths(host) == [path]
    assert host.machines.files("n1").disk.root is before


@needs_jail
def test_a_real_shell_may_do_what_the_user_may_do():
    host = HostHarness(SCENARIO)
    host.output_of("mkdir -m 2770 /srv/team; chgrp lab /srv/team")
    line = "(grep -h . /srv/lab /srv/public >/srv/team/f; chmod 400 /srv/team/f; test ! -r /srv/secret)"
    host.output_of(line, user="carol")
    assert host.output_of("cat /srv/team/f; stat -c '%U %G %a' /srv/team/f") == "lab\npublic\ncarol lab 400\n"
    assert not host.problems


@needs_jail
def test_a_copy_in_a_real_shell_gets_the_original_mode_and_the_umask():
    line = "(cp /srv/public a; umask 077; cp /srv/public b; echo more >>a); stat -c %a a b"
    assert HostHarness(SCENARIO).output_of(line, user="alice") == "644\n600\n"


@needs_jail
def test_a_real_tool_cannot_replace_a_file_in_a_sticky_folder():
    host = HostHarness(SCENARIO)
    host.run("sed -i s/root/alice/ /tmp/roots", user="alice")
    assert host.output_of("cat /tmp/roots") == "root\n"
    assert refused_paths(host) == ["/tmp/roots"]
