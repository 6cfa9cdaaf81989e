"""Describes in words what a call did with a payload, and who could read the payload."""

from typing import Literal, NamedTuple

from workbench.reports import values
from workbench.reports.payload_history import PayloadStage
from workbench.trace.records import CallRecord, JobRecord
from workbench.util.text import one_line

_MAX_VALUE_LENGTH = 32


class PayloadNote(NamedTuple):
    """A short text for a row, and the complete sentences behind it."""

    summary: str
    explanation: str
    mark: Literal["", "set", "replaced", "dropped"] = ""


def _quoted(payload: bytes) -> str:
    return f'"{one_line(values.payload_text(payload[: 4 * _MAX_VALUE_LENGTH]), _MAX_VALUE_LENGTH)}"'


def stored_payload(payload: bytes | None, name: str) -> str:
    return f"no {name}" if payload is None else values.payload_summary(payload, _MAX_VALUE_LENGTH)


def received_note(stage: PayloadStage) -> PayloadNote:
    name = stage.role.name
    if stage.received is not None:
        full = values.payload_summary(stage.received)
        return PayloadNote(f"received {_quoted(stage.received)}", f"The hook received the {name} {full}.")
    if stage.role.is_first:
        return PayloadNote(f"no {name}", f"Each attempt to start the job begins without a {name}.")
    return PayloadNote(f"received no {name}", f"The hook received no {name}.")


def call_note(stage: PayloadStage, call: CallRecord) -> PayloadNote:
    """Describe what one call of the stage did with the payload."""
    effect, ended, name = stage.effects.get(call.id), call.ended, stage.role.name
    if effect is None or ended is None:
        return received_note(stage)
    old, new = _quoted(stage.received or b""), _quoted(ended.payload or b"")
    kept = f"The job has no {name}." if stage.received is None else f"The {name} is still {old}."
    results = [one_line(value.text, _MAX_VALUE_LENGTH) for value in ended.stack]
    match effect:
        case "set":
            full = values.payload_summary(ended.payload)
            return PayloadNote(f"returned {new}", f"The hook returned the {name} {full}.", "set")
        case "replaced":
            explanation = f"The hook replaced the {name} {old} with {new}."
            return PayloadNote(f"replaced {old} with {new}", explanation, "replaced")
        case "unchanged":
            summary = f"returned no {name}" if stage.received is None else f"kept {old}"
            return PayloadNote(summary, f"The hook returned no new {name}. {kept}")
        case "invalid":
            kind = ended.stack[1].type
            what = "an empty string" if results[1] == '""' else f"a {kind}"
            summary = f"dropped {what}"
            reason = f"The hook returned {what}, and Slurm does not accept that value as a {name}."
        case "first-result":
            summary = f"dropped {results[0]}: not the second result"
            reason = f"Slurm reads the first result as the code. Return the {name} as the second result."
        case "failed":
            summary = f"dropped {results[1]}"
            reason = "The hook failed, so Slurm ignores its second result."
        case "late":
            summary = f"dropped {new}: returned too late"
            reason = call.dropped.reason if call.dropped else ""
        case "cannot-return":
            summary = "dropped an extra result"
            reason = f"This hook cannot return a {name}, so Slurm ignores its extra result."
        case "assigned":
            summary = f"dropped an assignment to the {name}"
            reason = f"The hook assigned to the {name} in its argument, but Slurm does not read that back."
    return PayloadNote(summary, f"{reason} {kept}", "dropped")


def readers_note(stage: PayloadStage, job: JobRecord) -> PayloadNote:
    """Describe who could read the payload that the stage received or set. It is empty if there is none."""
    name = stage.role.name
    if stage.received is None and "set" not in stage.effects.values():
        return PayloadNote("", "")
    if not stage.exposed:
        return PayloadNote(
            "SlurmUser", f"At this point the {name} is only on the controller, where SlurmUser can read it."
        )
    owner = job.submitted.user if job.submitted else "unknown"
    return PayloadNote(
        f"SlurmUser, root on nodes, {owner} (owner)",
        f"The {name} {'travels' if stage.role.on_node else 'was sent'} to the nodes in a credential, so root "
        f"on those nodes and the job's owner, {owner}, can read it as well as SlurmUser.",
    )
