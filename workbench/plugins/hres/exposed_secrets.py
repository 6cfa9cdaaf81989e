"""The rule `secret-exposed`: the job's owner can read a password or token in the payload or the `config`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import CallRule
from workbench.findings.source.facts import ScriptFacts
from workbench.findings.source.values import AbstractValue
from workbench.plugins.hres.hooks import PRERUN
from workbench.project.conf.hres_layers import RESOURCES_FILE
from workbench.project.conf.resources_yaml import plugin_settings
from workbench.trace import events as ev
from workbench.trace.redaction import secret_patterns
from workbench.trace.redaction.secret_patterns import SecretMatch
from workbench.util.problems import Problem, RuleId

_MAX_SEARCHED_BYTES = 65536
_CONSEQUENCE = "travels in the job's credential, so the job's owner can read it."
_KEEP_IN_FILE = "Keep the secret in a file that only root or SlurmUser can read"
_PAYLOAD_FIX = f"{_KEEP_IN_FILE}, and return only an id, or a token that is valid for this job alone."

# Redaction hides anything that may be a secret. A warning needs more certainty, so these narrow its matches.
_CLEAR_NAME = re.compile(
    rb"passw|passphrase|pwd$|authorization"
    rb"|(?:api|access|auth|bearer|client|private|refresh|secret)[_.-]?(?:key|token|secret)$",
    re.I,
)
_SECRET_IF_RANDOM_NAME = re.compile(rb"(?:token|secret|pass|credentials?|auth)$", re.I)
_PER_JOB_NAME = re.compile(
    rb"session|job|reserv|lease|lock|alloc|request|idempot|page|next|cancel|fenc", re.I
)
_REFERENCE = re.compile(
    rb"(?:[a-z]+://|vault:|arn:|~?/).*|prompt|auto|default|never|always|\w+\.(?:key|pem|txt)"
)


def describe_secret(text: bytes) -> str | None:
    """Describe the first clear password or token in a text, without quoting it."""
    match = next(filter(_is_clear, secret_patterns.in_text(text[:_MAX_SEARCHED_BYTES])), None)
    if match is None:
        return None
    if not match.key:
        return match.why
    # The text before a key's last word could be a part of another secret.
    name = match.key.decode() if re.fullmatch(rb"[A-Za-z_.-]{1,30}", match.key) else ""
    return f"a password or token under the name `{name}`" if name else "a password or token"


def _is_clear(match: SecretMatch) -> bool:
    if not match.key:
        return not match.is_guess
    if _REFERENCE.fullmatch(match.value):
        return False
    if _CLEAR_NAME.search(match.key):
        return True
    if not _SECRET_IF_RANDOM_NAME.search(match.key) or _PER_JOB_NAME.search(match.key):
        return False
    # A UUID or a name such as "slot-3-node17" consists of short parts.
    longest_part = max(re.split(rb"[^A-Za-z0-9]", match.value), key=len)
    return len(longest_part) > 12 and secret_patterns.looks_like_credential(longest_part)


def _payload_message(hook: str, secret: str) -> str:
    subject = "Unless the async prerun replaces it, the payload" if hook == PRERUN.name else "The payload"
    return f"The payload that {hook} returns contains {secret}. {subject} {_CONSEQUENCE}"


@lru_cache(maxsize=8)  # The explorer runs one project thousands of times.
def secrets_in_config(resources_yaml: bytes) -> tuple[Problem, ...]:
    """Return a finding for each entry of a plugin's `config` that is a secret."""
    problems = []
    for setting in plugin_settings({RESOURCES_FILE: resources_yaml}):
        name, value = setting.name.encode(), setting.value.encode()
        if secret := describe_secret(b'%s="%s"' % (name, value.replace(b'"', b""))) or describe_secret(value):
            message = f"The plugin's `config` contains {secret}. The `config` {_CONSEQUENCE}"
            fix = f"{_KEEP_IN_FILE}, and put only the file's path in `config`."
            problems.append(
                Problem(RuleId.SECRET_EXPOSED, message, RESOURCES_FILE, setting.line, fix, "warning")
            )
    return tuple(problems)


def _is_failure_code(code: AbstractValue) -> bool:
    """Return whether a hook's first result is known to be a failure, so that Slurm drops the second."""
    if code.library.startswith("slurm."):
        return code.library != "slurm.SUCCESS"
    return code.type == "number" and bool(code.constant)


def secrets_in_literal_payloads(script: ScriptFacts) -> Iterator[Problem]:
    for fact in script.returns:
        text = fact.values[1].constant if len(fact.values) > 1 else None
        is_payload = isinstance(text, str) and "payload" in script.hook(fact.hook).results
        if not is_payload or _is_failure_code(fact.values[0]):
            continue
        if secret := describe_secret(str(text).encode(errors="replace")):
            yield fact.site.problem(
                RuleId.SECRET_EXPOSED, _payload_message(fact.hook, secret), _PAYLOAD_FIX, "warning"
            )


class ExposedSecretRule(CallRule):
    """Reports secrets in the payloads of a run, and in each version of resources.yaml."""

    kind = "hres"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._resources_yaml = context.header.setup.files.get(RESOURCES_FILE, b"")

    def handlers(self) -> Handlers:
        return {**super().handlers(), ev.ProjectFileChanged: self._file_changed}

    def _file_changed(self, event: ev.ProjectFileChanged) -> None:
        if event.file == RESOURCES_FILE:
            for problem in self.provisional_problems():
                self.context.report(problem)
            self._resources_yaml = event.content

    def provisional_problems(self) -> tuple[Problem, ...]:
        return secrets_in_config(self._resources_yaml)

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.payload and event.outcome == "ok" and (secret := describe_secret(event.payload)):
            message = _payload_message(call.hook.name, secret)
            self.context.report_at(call, RuleId.SECRET_EXPOSED, message, _PAYLOAD_FIX, severity="warning")
