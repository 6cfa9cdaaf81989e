import json

from workbench.reports.ci_annotations import github_annotations, gitlab_code_quality
from workbench.util.problems import Problem


def test_text_cannot_start_another_workflow_command():
    problem = Problem("lua-error", "100%\r\n::stop-commands::x", "a,b:c.lua", 3, "Fix it.", "note")
    assert list(github_annotations([problem])) == [
        "::notice file=a%2Cb%3Ac.lua,line=3,title=lua-error::100%25\\x0d%0A::stop-commands::x%0AFix it."
    ]


def test_fingerprints_are_unique_and_do_not_change_when_lines_move():
    def fingerprints(*lines):
        report = gitlab_code_quality(Problem("unknown-name", "Misspelled.", "a.lua", line) for line in lines)
        return [issue["fingerprint"] for issue in json.loads(report)]

    assert len(set(fingerprints(1, 5))) == 2
    assert fingerprints(1, 5) == fingerprints(11, 15)
