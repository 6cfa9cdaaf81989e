import pytest

from workbench.project.conf.resources_yaml import read_resources, resource_notes
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.project.settings import ConfigRejected, LayerConf, PluginConf
from workbench.util.input_limits import InputTooLarge

CONF = read_slurm_conf({"slurm.conf": b"Licenses=seat\nNodeName=n[1-4]"})
ROOT = "layer_name: root, count: 9"
READING = "Something wrong with reading resources.yaml: "


def resource(mode, *layers, name="r", more=""):
    return (
        f"- resource: {name}\n  mode: {mode}\n  layers:\n"
        + "".join(f"  - {{{layer}}}\n" for layer in layers)
        + more
    )


def read(text):
    return read_resources({"resources.yaml": text.encode()}, CONF)


def test_named_layers_and_the_plugin_are_read():
    leaf = "layer_name: b, parent_name: ROOT, nodes: [n2, n1, n2], count: -1, base: [{name: fans, value: 3}]"
    more = "  plugin: {type: hres/lua, config: [{name: id, value: 007}, {name: on, value: yes}]}\n"
    (found,) = read(resource("mode_3", ROOT, leaf, more=more))
    assert found.layers == (
        LayerConf("b", ("n1", "n2"), 4294967295, (("fans", 3),), "root"),
        LayerConf("root", ("n1", "n2"), 9),
    )
    assert found.plugin == PluginConf("hres/lua", {"id": "007", "on": "yes"}, line=6)


def test_the_parent_of_an_unnamed_layer_is_the_smallest_layer_that_contains_it():
    lists = ["n[1-4]", "n1", "n[1-2]", "n[3-4]", "n3"]
    (found,) = read(resource("MODE_3", *(f'nodes: ["{hosts}"]' for hosts in lists)))
    assert not found.named
    assert [(layer.name, layer.parent) for layer in found.layers] == [
        ("n1", "n[1-2]"), ("n3", "n[3-4]"), ("n[1-2]", "n[1-4]"), ("n[3-4]", "n[1-4]"), ("n[1-4]", ""),
    ]  # fmt: skip


def child(name, parent, rest=""):
    return f"layer_name: {name}, parent_name: {parent}, count: 9{rest}"


INVALID_FILES = [
    ("- resource: r\n\tmode: MODE_1", 2, [READING]),
    ("resource: r", 1, [READING]),
    ("- &a {resource: r}\n- *a", 2, [READING]),
    (resource("MODE_4"), 2, [READING]),
    (resource("MODE_1", "nodes: [n1], count: many"), 4, [READING]),
    ("- {resource: r, layers: []}", 1, ["Missing required field 'mode' in dictionary", READING]),
    (resource("MODE_1", ROOT, "nodes: [n1]"), 5, ["Missing required field 'layer_name'", READING]),
    (resource("MODE_1", "nodes: [n1]", more="  plugin: {type: x}"), 4, ["field 'layer_name'", READING]),
    (resource("MODE_1", ROOT, name="seat"), 1, ["HRES Mode mismatch seat"]),
    (resource("MODE_1", ROOT) + resource("MODE_2", ROOT), 5, ["HRES Mode mismatch r"]),
    (resource("MODE_1", ROOT + ", nodes: [n9]"), 4, ["n9", "layer=root can't set node_bitmap for nodes=n9"]),
    (resource("MODE_1", "layer_name: a b"), 4, ["HRES layer_name 'a b' contains one of the reserved"]),
    (resource("MODE_1", ROOT, "layer_name: Root"), 5, ["Detected duplicate HRES layer_name: Root"]),
    (resource("MODE_2", child("a", "b")), 4, ["HRES=r layer=a parent specified for non-mode 3 HRES"]),
    (resource("MODE_3", child("a", "b")), 4, ["HRES=r layer=a: could not find parent=b", "Can't set MODE3"]),
    (resource("MODE_3", ROOT, "layer_name: a"), 5, ["r isn't a rooted tree", "Can't set MODE3"]),
    (resource("MODE_3", child("a", "a")), 4, ["layer=a parent specified as self", "Can't set MODE3"]),
    (resource("MODE_3", child("a", "b"), child("b", "a")), 4, ["depth of HRES=r is greater than 16"]),
    (
        resource("MODE_3", ROOT + ", nodes: [n1]", child("a", "root")),
        4,
        ["non-leaf layer=root defined nodes, only leaves can define nodes", "Can't set MODE3"],
    ),
    (
        resource("MODE_3", ROOT, child("a", "root"), child("b", "root"), child("c", "b")),
        5,
        ["leaf=a depth=2 != leaf=c depth=3", "MODE3 HRES is not a uniform depth tree"],
    ),
    (
        resource(
            "MODE_3", ROOT, child("a", "root", ", nodes: [n1]"), child("b", "root", ", nodes: [n1, n2]")
        ),
        6,
        ["layer=a nodes=n1 overlaps with layer=b nodes=n[1-2]. Mode 3 layers on", "Invalid MODE3"],
    ),
    (
        resource("MODE_3", ROOT, *(child(name, "root", ", base: [{name: x, value: 5}]") for name in "ab")),
        4,
        ["HRes r base greater than total", "Can't set base"],
    ),
    (
        resource("MODE_2", "nodes: [n1, n2]", 'nodes: ["n[1-2]"]'),
        5,
        ["_foreach_license_set_hres HRes r duplicate layer", "Can't set hres_id or bitmap"],
    ),
]


@pytest.mark.parametrize(
    ("text", "line", "log"), INVALID_FILES, ids=[log[0][-30:] for *_, log in INVALID_FILES]
)
def test_an_invalid_file_is_rejected_with_the_log_lines_of_slurmctld(text, line, log):
    with pytest.raises(ConfigRejected) as rejection:
        read(text)
    problem, lines = rejection.value.problem, rejection.value.log
    assert (problem.file, problem.line) == ("resources.yaml", line)
    assert [level for level, _ in lines] == ["error"] * (len(log) - 1) + ["fatal"]
    assert all(part in logged for part, (_, logged) in zip(log, lines, strict=True))


def test_a_key_that_slurm_ignores_is_reported():
    (note,) = resource_notes({"resources.yaml": resource("MODE_1", "layer_name: a, cuont: 4").encode()})
    assert (note.rule, note.line, note.fix) == ("unknown-name", 4, "Did you mean `count`?")


def test_too_many_nodes_are_rejected():
    with pytest.raises(InputTooLarge, match=r"resources\.yaml:4: "):
        read(resource("MODE_1", 'nodes: ["n[1-999999999]"]'))
