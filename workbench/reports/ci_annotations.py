"""Formats problems as GitHub Actions annotations and as GitLab's code quality report."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator

from workbench.util.problems import Problem
from workbench.util.text import escape_controls, one_line

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_GITLAB_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}
_GITHUB_MESSAGE_ESCAPES = {"%": "%25", "\n": "%0A"}
_GITHUB_PROPERTY_ESCAPES = _GITHUB_MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"}


def github_annotations(problems: Iterable[Problem]) -> Iterator[str]:
    """Yield one workflow command for each problem. The files must be relative to the repository."""
    for problem in _distinct(problems):
        properties = {"file": problem.file, "line": problem.line, "title": problem.rule}
        listed = ",".join(
            f"{key}={_escape(str(value), _GITHUB_PROPERTY_ESCAPES)}"
            for key, value in properties.items()
            if value
        )
        message = _escape(f"{problem.message}\n{problem.fix}".strip(), _GITHUB_MESSAGE_ESCAPES)
        yield f"::{_GITHUB_LEVELS[problem.severity]} {listed}::{message}"


def gitlab_code_quality(problems: Iterable[Problem]) -> bytes:
    """Return the report as JSON. The files must be relative to the repository."""
    issues = []
    occurrences: Counter[tuple[str, ...]] = Counter()
    for problem in _distinct(problems):
        path = one_line(problem.file or "")
        # The fingerprint omits the line, so that GitLab does not report a problem as new when it only moves.
        identity = (path, problem.rule, problem.message)
        occurrences[identity] += 1
        fingerprint = hashlib.sha256(json.dumps([*identity, occurrences[identity]]).encode())
        issues.append(
            {
                "description": escape_controls(f"{problem.message} {problem.fix}".strip()),
                "check_name": problem.rule,
                "fingerprint": fingerprint.hexdigest(),
                "severity": _GITLAB_SEVERITIES[problem.severity],
                "location": {"path": path, "lines": {"begin": problem.line or 1}},
            }
        )
    return f"{json.dumps(issues, indent=2)}\n".encode()


def _distinct(problems: Iterable[Problem]) -> list[Problem]:
    """Return each problem once, even if several scenarios have it. Errors come first."""
    distinct = {(problem.file, problem.line, problem.rule, problem.message): problem for problem in problems}
    return sorted(distinct.values(), key=lambda problem: list(_GITHUB_LEVELS).index(problem.severity))


def _escape(text: str, escapes: dict[str, str]) -> str:
    return escape_controls(text).translate(str.maketrans(escapes))
