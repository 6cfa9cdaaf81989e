import pytest

from workbench.project.conf.conf_keys import MODELLED
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.project.settings import ConfigRejected, NodeConf
from workbench.util.input_limits import InputTooLarge

SITE = """\
# A site's file. Café.
clustername=Orion
SlurmctldHost=ctl1(10.0.0.1)
AuthType = auth/munge   MpiDefault=pmix # two on a line
CacheGroups=0
InteractiveStepOptions="--pty --preserve-env"
Licenses=solver:3,viewer
PrologTimeout=30
Include /opt/slurm/etc/nodes/%c.conf
NodeSet=fat Feature=big
PartitionName=DEFAULT MaxTime=1-0 State=UP
PartitionName=all Nodes=ALL \\
    Default=YES DefMemPerCPU=2k
PartitionName=big Nodes=fat,cn10 MaxTime=INFINITE
DownNodes=cn9 State=DRAIN Reason="fan \\#2"
"""
NODES = """\
NodeName=DEFAULT Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000
NodeName=gpu1 Feature=big,nv Gres=gpu:a100:4(S:0),bandwidth:no_consume:1k Weight=9
NODENAME=cn[10,9] Procs=16
"""


def read(text, **others):
    return read_slurm_conf(
        {"slurm.conf": text.encode()} | {f"{k}.yaml": v.encode() for k, v in others.items()}
    )


def read_site(encode=str.encode):
    return read_slurm_conf({"slurm.conf": encode(SITE), "nodes/Orion.conf": encode(NODES)})


def test_a_realistic_site_configuration_is_read():
    conf = read_site()
    gres = (("gpu", "a100", 4), ("bandwidth", "", 1024))
    assert conf.nodes == (
        NodeConf("cn9", 16, 64000, 2, 8, 2, state="DRAIN", reason="fan #2"),
        NodeConf("cn10", 16, 64000, 2, 8, 2),
        NodeConf("gpu1", 32, 64000, 2, 8, 2, ("big", "nv"), gres, 9),
    )
    assert [
        (partition.name, partition.nodes, partition.default, partition.max_minutes)
        for partition in conf.partitions
    ] == [
        ("all", ("cn9", "cn10", "gpu1"), True, 1440),
        ("big", ("cn10", "gpu1"), False, 0xFFFFFFFF),
    ]
    assert conf.partitions[0].values["defmempercpu"] == "2048"
    assert conf.licenses == {"solver": 3, "viewer": 1}
    assert (conf.get("ClusterName"), conf.number("PrologTimeout", 0)) == ("orion", 30)
    assert conf.ignored_keys == (
        "SlurmctldHost",
        "AuthType",
        "MpiDefault",
        "CacheGroups",
        "InteractiveStepOptions",
    )
    assert conf.notes == ()


@pytest.mark.parametrize(
    "encode",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(lambda text: text.encode("utf-8-sig"), id="bom"),
        pytest.param(lambda text: text.encode("latin-1"), id="latin-1"),
        pytest.param(lambda text: text.replace(" State", "\tState").rstrip().encode(), id="tabs"),
        pytest.param(lambda text: text.replace("\n", "  \n").encode(), id="trailing-spaces"),
    ],
)
def test_encodings_and_white_space_do_not_change_the_result(encode):
    assert read_site(encode) == read_site()


@pytest.mark.parametrize(
    ("text", "resources", "nodes"),
    [
        ("", "", "n1 n2 n3 n4"),
        ("", "- {resource: r, mode: MODE_1, layers: [{nodes: [q1]}]}", "n1 n2 n3 n4 q1"),
        ("PartitionName=p Nodes=a[1-2]", "", "a1 a2"),
        ("NodeName=a1", "- {resource: r, mode: MODE_1, layers: [{nodes: [q1]}]}", "a1"),
        ("NodeName=a1\nInclude gone.conf\nPartitionName=p Nodes=a1,b1", "", "a1 b1"),
    ],
)
def test_nodes_are_generated_only_if_the_file_has_none_or_is_incomplete(text, resources, nodes):
    conf = read(text, resources=resources)
    assert [node.name for node in conf.nodes] == nodes.split()
    assert conf.partitions[0].nodes == tuple(nodes.split())


@pytest.mark.parametrize(
    "placeholder", ["{{ a | b(1) }}", "${A}", "$A", "<%= @a %>", "@A@", "<NAME>", "__A__", "{a}"]
)
def test_placeholders_get_defaults_and_notes(placeholder):
    conf = read(
        f"{{% if x %}}\nPrologTimeout={placeholder}\nStateSaveLocation={placeholder}/state\n{placeholder}\n"
        f"NodeName={placeholder} CPUs=2\nNodeName=a1 CPUs={placeholder}\n{{% else %}}\nNodeName=a1\n"
        f"PartitionName=p Nodes={placeholder} Default={placeholder}\n"
    )
    assert (conf.nodes, conf.get("PrologTimeout")) == ((NodeConf("a1"),), "")
    assert (conf.partitions[0].nodes, conf.partitions[0].default) == (("a1",), True)
    assert [note.line for note in conf.notes] == [2, 5, 6, 8, 9]


@pytest.mark.parametrize(
    ("line", "rule", "text"),
    [
        ("Prolog=/etc/slurm/prolog", "not-modelled", "the program is not run"),
        ("PreemptType=preempt/qos", "not-modelled", "no job is preempted"),
        ("PartitionName=p OverSubscribe=FORCE:4", "not-modelled", "no CPU is shared"),
        ("JobSubmitPlugins=job_submit/lua,throttle", "not-modelled", "not simulated: throttle."),
        ("SchedulerParameters=requeue_delay=5,defer", "not-modelled", "not simulated: defer."),
        ("NodeName=n1 CPU=4", "unknown-name", "Did you mean `CPUs`?"),
        ("PrologTimout=5", "unknown-name", "Did you mean `PrologTimeout`?"),
    ],
)
def test_unsimulated_and_unknown_keys_are_reported(line, rule, text):
    (note,) = read(f"PreemptMode=OFF\n{line}").notes
    assert (note.rule, note.file, note.line) == (rule, "slurm.conf", 2)
    assert text in str(note)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("PrologTimeout=soon", "Use a whole number"),
        ("NodeName=n1", "defined twice"),
        ("NodeName=n[3-1]", "not a valid host list"),
        ("PartitionName=p Nodes=n[1-3]", "No NodeName line defines `n[2-3]`"),
        ("PartitionName=p MaxTime=1h", "Use a time"),
        ("PartitionName=p State=OPEN", "not a valid partition state"),
        ("Licenses=a:b", "not a valid license"),
        ("DownNodes=n1 Reason=bad fan", "Put quotes around"),
        ("Include slurm.conf", "includes itself"),
    ],
)
def test_an_invalid_line_is_rejected_with_its_number(line, text):
    with pytest.raises(ConfigRejected) as rejection:
        read(f"NodeName=n1\n{line}")
    assert str(rejection.value).startswith("slurm.conf:2: ")
    assert text in str(rejection.value)
    assert rejection.value.log[-1][0] == "fatal"


@pytest.mark.parametrize("hosts", ["n[1-999999999]", "a[1-9999]b[1-9999]", "a[1-40000],b[1-40000]"])
def test_too_many_nodes_are_rejected(hosts):
    with pytest.raises(InputTooLarge, match=r"slurm\.conf:1: "):
        read(f"NodeName={hosts}")


def test_too_many_includes_are_rejected():
    files = {f"{n}.conf": f"Include {n + 1}.conf\n".encode() * 9 for n in range(20)}
    with pytest.raises(InputTooLarge, match="includes"):
        read_slurm_conf(files | {"slurm.conf": b"Include 0.conf"})


def test_deeply_nested_includes_are_rejected_for_their_depth():
    files = {f"{n}.conf": f"Include {n + 1}.conf\n".encode() for n in range(40)}
    with pytest.raises(InputTooLarge, match="nested more than 32 levels deep"):
        read_slurm_conf(files | {"slurm.conf": b"Include 0.conf"})


def test_the_manual_names_every_simulated_key(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "reference" / "configuration.md").read_text("utf-8").lower()
    assert [key for key in MODELLED if f"`{key}`" not in manual] == []
