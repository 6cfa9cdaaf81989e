"""resources.yaml, requests, charges and `scontrol`, with named layers."""

import pytest

from tests.cluster.scenario_steps import (
    RESTART,
    as_root,
    case,
    cases,
    copy,
    count,
    fails,
    has,
    lacks,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.plugins.hres.project import HALVES, SUBMIT, TREE, TWO, resource, run_project

LEAF = "{layer_name: %s, parent_name: %s, nodes: [%s], count: 1}"
ROOT = "{layer_name: top, count: 4}"


def tree(*layers):
    return resource(mode=3, layers=f"[{', '.join(layers)}]")


def flat(*layers):
    return resource(layers=f"[{', '.join(layers)}]")


@pytest.mark.parametrize(
    ("resources", "lines"),
    [
        ("- resource: [", ["fatal: Something wrong with reading resources.yaml: "]),
        (resource(mode=4), ["fatal: Something wrong with reading resources.yaml: "]),
        (flat("&a {layer_name: a, nodes: [n1]}", "*a"), ["Something wrong with reading resources.yaml"]),
        (
            resource().replace("  mode: MODE_1\n", ""),
            ["Missing required field 'mode' in dictionary", "fatal: Some"],
        ),
        (resource().replace("    type: hres/lua\n", ""), ["Missing required field 'type' in dictionary"]),
        (resource().replace(", value: /etc/slurm/hres.lua", ""), ["Missing required field 'value' in"]),
        (flat("{nodes: [n1], count: 1}"), ["Missing required field 'layer_name' in dictionary"]),
        (resource("matlab"), ["HRES Mode mismatch matlab"]),
        (resource() + resource(mode=2), ["HRES Mode mismatch qpu"]),
        (flat("{layer_name: a, nodes: [n9]}"), ["HRES=qpu layer=a can't set node_bitmap for nodes=n9"]),
        (flat("{layer_name: a b}"), ["fatal: HRES layer_name 'a b' contains one of the reserved characters"]),
        (flat("{layer_name: a}", "{layer_name: A}"), ["fatal: Detected duplicate HRES layer_name: A"]),
        (flat(ROOT, LEAF % ("a", "top", "n1")), ["HRES=qpu layer=a parent specified for non-mode 3 HRES"]),
        (tree(ROOT, LEAF % ("a", "b", "n1")), ["layer=a: could not find parent=b", "fatal: Can't set MODE3"]),
        (tree(ROOT, "{layer_name: a, nodes: [n1]}"), ["qpu isn't a rooted tree", "fatal: Can't set MODE3"]),
        (
            tree(ROOT, LEAF % ("a", "a", "n1")),
            ["Mode 3 HRES=qpu layer=a parent specified as self", "Can't set"],
        ),
        (
            tree("{layer_name: top, nodes: [n1]}", LEAF % ("a", "top", "n1")),
            [
                "Mode 3 HRES=qpu non-leaf layer=top defined nodes, only leaves can define nodes",
                "Can't set MODE3",
            ],
        ),
        (
            tree(ROOT, "{layer_name: a, parent_name: b}", "{layer_name: b, parent_name: a}"),
            ["depth of HRES=qpu is greater than 16"],
        ),
        (
            tree(
                ROOT, "{layer_name: m, parent_name: top}", LEAF % ("a", "m", "n1"), LEAF % ("b", "top", "n2")
            ),
            ["HRES=qpu has non-uniform depth: leaf=", "fatal: MODE3 HRES is not a uniform depth tree"],
        ),
        (
            tree(ROOT, LEAF % ("a", "top", "n1"), LEAF % ("b", "top", "n1")),
            ["nodes=n1. Mode 3 layers on the same level must be disjoint.", "fatal: Invalid MODE3"],
        ),
        (
            flat("{layer_name: a, count: 1, base: [{name: fans, value: 2}]}"),
            ["HRes qpu base greater than total", "fatal: Can't set base"],
        ),
        (
            resource().replace("hres.lua", "gone.lua"),
            [
                "error: hres/lua: Unable to stat /etc/slurm/gone.lua: No such file or directory",
                "fatal: _foreach_add_ctx: create_context failed for HRES qpu: Unspecified error",
            ],
        ),
    ],
    ids=lambda param: param[0][-30:] if isinstance(param, list) else "",
)
def test_an_invalid_resources_yaml_stops_slurmctld_from_starting(resources, lines):
    refused = fails("squeue", "Unable to contact slurm controller (connect failure)")
    run_project("", [has(*lines), lacks("Running as primary"), refused], resources, conf="Licenses=matlab:2")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "QPU",
            "qpu:-1",
            "qpu:1.5",
            "qpu:5",
            "qpu:3,qpu:2",
            "qpu[]",
            "qpu[a]",
            "qpu[a=]",
            "qpu[=1]",
            "qpu[,]",
        ),
        *("qpu[a=1,a=2]", "qpu[a=1 2]", "qpu[a=[1]]", "qpu[a=1]:2", "qpu[a=1", "qpu[a=1],qpu[b=1]"),
        *("matlab[a=1]", "matlab|qpu[a=1]", "matlab|qpu,qpu", "power,heat", "power:7"),
        *("matlab:", "matlab:+", "matlab:++2", "matlab:0x2", "matlab:1:2", "matlab*2", "matlab: 2", ":1"),
        *("matlab:99999999999999999999", "matlab:9|qpu:0", "qpu(n1):1", "qpu|", "qpu[a=1],qpu:0[b=1]"),
    ],
)
def test_a_rejected_request_uses_no_job_id(text):
    steps = [
        fails(f"sbatch -L '{text}' job.sh", "Batch job submission failed: Invalid license specification"),
        has(f"Job's requested licenses are invalid: {text}"),
        run("sbatch --parsable job.sh", stdout="1"),
    ]
    resources = resource() + resource("power", 3, TREE) + resource("heat", 3, TREE)
    run_project("", steps, resources, conf="Licenses=matlab:2")


@pytest.mark.parametrize(
    ("text", "allocated"),
    [
        ("matlab:+2", "matlab:2"),
        ("matlab:02", "matlab:2"),
        ("matlab:4294967297", "matlab:1"),
        (",matlab;;", "matlab:1"),
        ("matlab,:0,nosuch:-0", "matlab:1"),
        ("qpu:0|matlab", "matlab:1"),
        ("qpu:0[a=1],qpu", "qpu(all*1):1"),
        ("qpu,qpu:0[a=1]", "qpu(all*1):1[a=1]"),
        ("qpu[,a=x;[y,,b==]", "qpu(all*1):1[a=x;[y,b==]"),
    ],
)
def test_unusual_requests_are_accepted(text, allocated):
    steps = [run(f"sbatch -L '{text}' job.sh"), until("RUNNING"), shows(f"LicensesAlloc={allocated} ")]
    run_project("", steps, conf="Licenses=matlab:2")


def test_a_resource_without_layer_names_may_be_one_of_several_choices():
    resources = "- {resource: qpu, mode: MODE_1, layers: [{nodes: [n1], count: 4}]}"
    run_project("", [run("sbatch -L 'qpu|matlab' job.sh")], resources, conf="Licenses=matlab:2")


def update(change, layer="left"):
    return as_root(f"scontrol update HRESName=qpu LayerName={layer} {change}", stdout="")


def license_has(*texts):
    return run("scontrol -o show license qpu", stdout_has=texts)


LOG_ARGS = "function hres_validate_args(ctx, args) T(ctx.name, args.a) end"
LOG_LAYERS = """function hres_controller_job_prerun(_, _, prep)
    for _, layer in ipairs(prep.layers) do T(layer.name, layer.count, layer.nodes) end end"""


@cases(
    case(
        "scalars stay text, and unknown keys are dropped",
        "function hres_create_context(ctx) T(ctx.config.a, ctx.config.b, ctx.config.c) end",
        has("T 007 yes 1.50;"),
        resources=resource().replace(
            "[{name: path",
            "[{name: a, value: 007}, {name: b, value: yes, colour: red}, {name: c, value: 1.50}, {name: path",
        ),
    ),
    case(
        "the two options are joined, and validated in the request's order",
        LOG_ARGS,
        run("sbatch -L beta=2[a=x=y] --resources=alpha job.sh"),
        has("T beta x=y;", "T alpha nil;"),
        shows("Licenses=beta=2[a=x=y],alpha"),
        resources=TWO,
    ),
    case(
        "a request with a count of 0 is dropped with its arguments",
        LOG_ARGS,
        run("sbatch -L 'qpu:0[a=1];qpu[a=2];qpu:2' job.sh"),
        until("RUNNING"),
        has("T qpu 2;"),
        shows("LicensesAlloc=qpu(all*3):3[a=2]"),
    ),
    case(
        "a resource without a plugin takes any arguments",
        "",
        run("sbatch -L qpu[a=1] job.sh"),
        until("COMPLETED"),
        resources=resource().partition("  plugin:")[0],
    ),
    case(
        "a restart normalises the request, for running jobs too",
        "",
        run("sbatch -L alpha[a=1],beta:2 job.sh"),
        run("sbatch -H -L alpha[a=1],beta:2 job.sh"),
        until("RUNNING"),
        RESTART,
        *(shows("Licenses=alpha:1[a=1];beta:2", job=job) for job in (1, 2)),
        resources=TWO,
    ),
    case(
        "a running job gets no resource, but root may change its plain licenses",
        "",
        run("sbatch -L matlab job.sh"),
        until("RUNNING"),
        fails("scontrol update JobId=1 Licenses=qpu", "Job is no longer pending execution", user="root"),
        as_root("scontrol update JobId=1 Licenses=matlab:2"),
        run("scontrol show license matlab", stdout_has=["Used=2"]),
        until("COMPLETED"),
        run("scontrol show license matlab", stdout_has=["Used=0"]),
        conf="Licenses=matlab:2",
    ),
    case(
        "an update that changes nothing is not validated",
        LOG_ARGS,
        run("sbatch -H -L qpu job.sh"),
        run("scontrol update JobId=1 Licenses=qpu"),
        run("scontrol update JobId=1 Comment=x"),
        count("T qpu", 1),
    ),
    case(
        "a resource that is gone after a restart holds its pending job",
        "",
        run("sbatch --begin=now+600 -L qpu job.sh"),
        copy("other.yaml", "resources.yaml"),
        RESTART,
        has("JobId=1 License request 'qpu:1' is no longer valid, holding job"),
        still("PENDING", "JobHeldAdmin"),
        files={"other.yaml": resource("other")},
    ),
    case(
        "mode 1 skips a disabled layer",
        LOG_LAYERS,
        update("DisableLayer=true"),
        run("sbatch -N 1 -L qpu:2 job.sh"),
        run("sbatch -w n1 -L qpu job.sh"),
        until("PENDING", "HRESDisabled", job=2),
        has("T right 2 n2;"),
        update("DisableLayer=false"),
        until("RUNNING", job=2, within=5),
        resources=resource(layers=HALVES),
    ),
    case(
        "in mode 2 one disabled layer blocks its nodes",
        "",
        update("DisableLayer=true"),
        run("sbatch -N 2 -L qpu job.sh"),
        until("PENDING", "HRESDisabled"),
        resources=resource(mode=2, layers=HALVES.replace("[n2]", "[n1, n2]")),
    ),
    case(
        "in mode 3 a disabled root blocks all nodes",
        "",
        update("DisableLayer=true", "hall"),
        SUBMIT,
        until("PENDING", "HRESDisabled"),
        resources=resource(mode=3, layers=TREE),
    ),
    case(
        "a count below the current use does not affect jobs, and a restart resets it",
        "",
        run("sbatch -w n1 -L qpu:3 job.sh"),
        until("RUNNING"),
        update("Count=2 Base=fans:1 DisableLayer=true"),
        license_has("Total=1 Used=3 Free=0", "DisableLayer=true ConfTotal=2 BaseUsage=1 Base=fans:1"),
        RESTART,
        license_has("Total=4 Used=3 Free=1", "DisableLayer=false ConfTotal=4 BaseUsage=0 Base=(null)"),
        still("RUNNING"),
        resources=resource(layers=HALVES),
    ),
    case(
        "a count of 0 makes a job wait",
        "",
        update("Count=0", "right"),
        run("sbatch -w n2 -L qpu job.sh"),
        sleep(5),
        run("squeue -h -o %r", stdout="ReqNodeNotAvail, May be reserved for other job"),
        update("Count=-1", "right"),
        until("RUNNING", within=5),
        license_has("Total=4294967295 Used=1 Free=4294967295"),
        resources=resource(layers=HALVES),
    ),
    case(
        "nodes move between leaves, and a base also counts in the parent layers",
        LOG_LAYERS,
        update("Nodes=-n2", "right"),
        update("Nodes=+n2 Base=a:1,b:1"),
        run(
            "scontrol show license qpu",
            stdout_has=[
                "LicenseName=qpu\n    Total=2 Used=0 Free=2 Reserved=0 Remote=no\n"
                "    LayerName=left ParentName=hall Nodes=n[1-2] Mode=3 DisableHRES=false DisableLayer=false"
                " ConfTotal=4 BaseUsage=2\n    Base=a:1,b:1\n",
                "LayerName=hall Nodes=n[1-2] Mode=3 ",
                "ConfTotal=6 BaseUsage=2",
            ],
        ),
        update("Base="),
        run("sbatch -N 2 -L qpu:2 job.sh"),
        until("RUNNING"),
        has("T left 4 n[1-2];", "T hall 4 n[1-2];"),
        resources=resource(mode=3, layers=TREE),
    ),
    case(
        "disable_hres in the file is switched off without a layer's name",
        "",
        SUBMIT,
        until("PENDING", "HRESDisabled"),
        as_root("scontrol update HRESName=qpu DisableHRES=false"),
        until("RUNNING", within=5),
        fails("scontrol show license nope", 'scontrol: error: query "nope" matched zero licenses.'),
        resources=resource() + "  disable_hres: true\n",
    ),
)
def test_requests_and_layers(script, steps, options):
    run_project(script, steps, **options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("HRESName=nope LayerName=left Count=1", "Failed to update HRES: Invalid HRES name or layer"),
        ("HRESName=qpu LayerName=nope Count=1", "Failed to update HRES: Invalid HRES name or layer"),
        ("HRESName=qpu LayerName=left Nodes=n9", "Failed to update HRES: Invalid nodes specification"),
        ("HRESName=qpu LayerName=hall Nodes=n1", "HRES Mode 3 node updates must happen on a leaf"),
        ("HRESName=qpu LayerName=left Nodes=+n2", "Specified nodes overlap with another layer"),
        ("HRESName=qpu LayerName=left Base=a:5", "count must be greater than or equal to base"),
        (
            "HRESName=qpu LayerName=left Count=-1 Base=a:4000000000,b:4000000000",
            "Base would result in overflow",
        ),
        ("HRESName=qpu LayerName=left DisableLayer=yes", 'acceptable values are "true" or "false"'),
        ("HRESName=qpu Count=1", "Specified updates require a layer_name"),
        ("HRESName= Count=1", "HRESName is required"),
        ("HRESName=qpu LayerName=left", "No updates specified"),
        ("HRESName=qpu LayerName=left Count=x", 'Invalid Count "x"'),
        ("HRESName=qpu LayerName=left Base=x", 'Invalid Base "x"'),
        ("HRESName=qpu LayerName=left Colour=red", "Invalid input: Colour=red"),
    ],
)
def test_a_rejected_update_changes_nothing(words, message):
    unchanged = license_has("Nodes=n1 Mode=3 DisableHRES=false DisableLayer=false ConfTotal=4 BaseUsage=0")
    refused = fails(f"scontrol update {words}", message, "Request aborted", user="root")
    run_project("", [refused, unchanged], resource(mode=3, layers=TREE))
