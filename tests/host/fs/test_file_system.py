import pytest

from tests.host.harness import NO_JAIL, HostHarness
from workbench.host.fs.from_trace import files_after_events
from workbench.host.limits import HostLimitExceeded
from workbench.sim import EPOCH
from workbench.util.problems import BadInput


def test_files_are_private_to_a_host_except_in_shared_folders():
    harness = HostHarness("machine: {shared: [/home, /scratch]}", {"hres.lua": "old"})
    harness.output_of(
        "echo 1 >/tmp/own; echo 2 >/scratch/f; echo 3 >/home/bob/f; echo new >/etc/slurm/hres.lua"
    )
    assert (
        harness.output_of("ls /tmp; cat /scratch/f /home/bob/f /etc/slurm/hres.lua", host="n2") == "2\n3\nold"
    )
    assert harness.machines.project_files["hres.lua"] == b"old"


def test_a_host_that_only_reads_copies_nothing():
    machines = HostHarness(files={"hres.lua": "text"}).machines
    assert machines.files("n1").read("/etc/slurm/hres.lua") == b"text"
    assert machines.files("n1").disk.root is machines.files("n2").disk.root


def test_seeded_files_and_mounts_are_on_every_host():
    scenario = """
        stubs:
          files:
            /etc/site/token: abc
            /srv/empty/: ""
            /srv/key: {text: k, owner: alice, mode: "0600"}
        machine: {mounts: {/opt/site/lua: lib}}
    """
    harness = HostHarness(scenario, {"lib/a.lua": "A"})
    line = "cat /etc/site/token /opt/site/lua/a.lua; stat -c ' %U %a %F' /srv/key /srv/empty"
    assert harness.output_of(line, host="n7") == "abcA alice 600 regular file\n root 755 directory\n"


def test_a_replaced_project_file_has_a_later_mtime_on_every_host():
    harness = HostHarness(files={"hres.lua": "old"})
    harness.output_of("touch /etc/slurm/own")
    for number in (1, 2):
        harness.machines.replace_project_file("hres.lua", b"new")
        trees = [harness.machines.files(host) for host in ("n1", f"unseen{number}")]
        facts = {
            (tree.read("/etc/slurm/hres.lua"), tree.stat("/etc/slurm/hres.lua").modified) for tree in trees
        }
        assert facts == {(b"new", EPOCH + number)}


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("stubs:\n  modules: {v: stubs/v.lua}", "`stubs/v.lua` does not exist"),
        ("stubs:\n  commands: [{match: x, lua: ../../etc/passwd}]", "`../../etc/passwd` does not exist"),
        ("machine:\n  mounts: {/opt/x: gone}", "`gone` does not exist"),
        ("stubs:\n  files: {/etc/passwd/x: a}", "Not a directory"),
    ],
)
def test_a_bad_setting_names_its_line(scenario, message):
    with pytest.raises(BadInput, match=f"a.scenario.yaml:2: .*{message}"):
        HostHarness(scenario)


@pytest.mark.parametrize(
    ("line", "key"), [("touch a b c d", "limits.files "), ("cp /etc/slurm/big a; cp a b", "files_mb")]
)
def test_files_are_limited(line, key):
    with pytest.raises(HostLimitExceeded, match=key):
        HostHarness("machine: {limits: {files: 3, files_mb: 1}}", {"big": "x" * 600_000}).run(line)


def test_a_loop_of_links_is_an_error():
    assert b"Too many levels" in HostHarness(NO_JAIL).run("ln -s a b; ln -s b a; cat a").stderr


def test_each_hosts_files_can_be_rebuilt_from_events():
    harness = HostHarness("machine: {shared: [/scratch]}")
    harness.output_of(
        "mkdir -p d/e; echo a >d/e/f; echo b >>d/e/f; chmod 600 d/e/f; mv d /run; ln -s x l; touch g; rm g"
    )
    harness.output_of("echo c >/scratch/s; touch private", host="n2")
    harness.machines.replace_project_file("lib/new.lua", b"new")

    def listing(root):
        return [(path, node.kind, node.mode, node.owner, node.content) for path, node in root.walk("/")]

    for host in ("n1", "n2"):
        assert listing(files_after_events(harness.setup, harness.sim.events, host)) == listing(
            harness.machines.files(host).disk.root
        )
