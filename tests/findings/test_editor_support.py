import pytest

from tests.findings.scripts import HRES
from workbench.findings.editor_support import completions, hover, outline
from workbench.plugins import KINDS

PROLOG = "function hres_node_job_prolog(p, j)\n"


def at_cursor(text):
    return text.replace("|", ""), text.index("|"), HRES


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        (PROLOG + "print(j.|", "job_id", "payload"),
        (PROLOG + "if p.pay| then", "payload", "job_id"),
        (PROLOG + 'x = "a"..p.layers[1].|', "count", "used"),
        (PROLOG + "for _, l in ipairs(p.layers) do l.|", "nodes", "layers"),
        (PROLOG + "local it = j\nit.|", "sluid", "name"),
        (PROLOG + "return |", "j", "job"),
        ("local function helper(job)\n  job.|", "job_id", "name"),
        ("slurm.log_|", "log_info", "user_msg"),
        ("function hres_|", "hres_maintenance", "slurm"),
    ],
)
def test_completions_offer_the_names_at_the_cursor(text, offered, not_offered):
    names = [field.name for field in completions(*at_cursor(text))]
    assert offered in names
    assert not_offered not in names


@pytest.mark.parametrize("text", [PROLOG + "other.|", PROLOG + "f().j.|", PROLOG + "end\nfunction f(j)\nj.|"])
def test_nothing_is_offered_for_other_tables(text):
    assert completions(*at_cursor(text)) == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (PROLOG + "print(j.user|_name)", "job.user_name"),
        (PROLOG + "print(|j.user_name)", "job"),
        (PROLOG.replace("(p", "(|p"), "prep"),
        (PROLOG.replace("node", "no|de"), "hres_node_job_prolog"),
        ("return slurm.SUC|CESS", "slurm.SUCCESS"),
        (PROLOG + "print(j.noth|ing)", None),
        (PROLOG + "print(other.|j)", None),
    ],
)
def test_hover_describes_the_name_at_the_cursor(text, name):
    field = hover(*at_cursor(text))
    assert (field and field.name) == name


def test_hover_says_what_a_hook_is_based_on():
    doc = hover(*at_cursor("function hres_main|tenance()")).doc
    assert "recorded from Slurm's real plugin under a test driver" in doc
    assert "what they do afterwards, was only read from Slurm's source" in doc


def test_every_hook_declares_its_evidence():
    found = {kind.declaration.kind: {hook.evidence for hook in kind.declaration.hooks} for kind in KINDS}
    assert found == {
        **{kind: {"recorded"} for kind in ("burst_buffer", "cli_filter", "job_submit", "jobcomp")},
        "hres": {"test-driver"},
        "proctrack": {"source"},
        "switch": {"source", "workbench"},
        "task": {"workbench"},
    }


def test_outline_lists_the_top_level_functions():
    text = "local function a()\n  local function inner() end\nend\nM.b = function() end\nfunction M:c() end\n"
    assert [(f.name, f.line, f.last_line) for f in outline(text)] == [
        ("a", 1, 3),
        ("M.b", 4, 4),
        ("M:c", 5, 5),
    ]
