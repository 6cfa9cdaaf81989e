"""Hides the parts of output and log lines that differ between any two runs, such as times and process ids."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from posixpath import basename

from workbench.verify.transcript import ClusterTranscript

MASK = "<*>"
# Whether srun and salloc print these lines depends on how fast the scheduler and the nodes are.
WAITING_LINE = re.compile(
    "queued and waiting for resources|has been allocated resources|Pending job allocation"
    "|Waiting for resource configuration|are ready for job|has been revoked"
)
_DAY_S = 86_400
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{3})?|(?<![\d.])\d{10}(?:\.\d+)?(?!\d)")
_MACHINE_KEYS = (
    "RunTime", "SecsPreSuspend", "AllocNode:Sid", "SLUID", "OriginalSLUID", "Scheduler", "Arch", "CPULoad",
    "FreeMem", "NodeAddr", "NodeHostName", "Version", "SrunHost:Pid",
)  # fmt: skip
_PATTERNS = (
    rf"\b(?P<kept>(?:{'|'.join(_MACHINE_KEYS)})=)\S+",
    r"\b(?P<kept>OS=)Linux.*?(?= RealMemory=|$)",
    r"\b(?P<kept>)0x[57][0-9a-f]{11}\b",  # An address in the memory of a process.
    r"\b(?P<kept>(?:table|function|userdata|thread): |file \()0x[0-9a-f]+",
    r"(?i)(?<![a-z])(?P<kept>p?pid[ =:]+)\d+(?:\.0)?",
    r"(?P<kept>/tmp/lua_)\w{6}",
    r"\b(?P<kept>)s[0-9A-Z]{13}\b",  # A SLUID.
)
_NODE_PORT = re.compile(r" Port=\d+(?= Version=)")  # Only the real cluster gives each node its own port.
_JSON_OBJECT = re.compile(r'\{\s*".*\}')
_ELAPSED_TIME = re.compile(r"(?<![\d:-])(?:00:0\d|\d):\d\d(?![\d:])")


class Masks:
    """Applies the same masks to the text of both clusters."""

    def __init__(self, transcripts: Iterable[ClusterTranscript], ignored: Sequence[re.Pattern[str]]) -> None:
        # A time in these periods is taken to be derived from a cluster's clock.
        self._periods = [(each.start - _DAY_S, each.end + 370 * _DAY_S) for each in transcripts]
        self._ignored = ignored

    def line(self, text: str) -> str:
        for ignored in self._ignored:
            text = ignored.sub(lambda found: MASK if found[0] else "", text)
        text = _JSON_OBJECT.sub(_with_sorted_keys, _NODE_PORT.sub("", text))
        for pattern in _PATTERNS:
            text = re.sub(pattern, rf"\g<kept>{MASK}", text)
        return _TIME.sub(self._mask_time, text).rstrip()

    def _mask_time(self, found: re.Match[str]) -> str:
        with suppress(ValueError):
            is_date = "-" in found[0]
            time = (
                datetime.fromisoformat(found[0]).replace(tzinfo=UTC).timestamp()
                if is_date
                else float(found[0])
            )
            if any(start <= time <= end for start, end in self._periods):
                return MASK
        return found[0]

    def output(self, command: str, text: str) -> list[str]:
        """Return the lines of a command's output in the form in which they are compared."""
        words = shlex.split(command)
        programs = set(map(basename, words))
        lines = [self.line(line) for line in text.rstrip().splitlines() if not WAITING_LINE.search(line)]
        if programs & {"squeue", "sacct"} and _shows_elapsed_time(words):
            lines = [_ELAPSED_TIME.sub(MASK, line) for line in lines]
        # The tasks of a step write at the same time, so their lines have no fixed order.
        return sorted(lines) if "srun" in programs else lines


def _with_sorted_keys(found: re.Match[str]) -> str:
    """Sort the keys of a JSON object, because the order of a Lua table's keys changes between runs."""
    try:
        return json.dumps(json.loads(found[0]), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return found[0]


def _shows_elapsed_time(words: Sequence[str]) -> bool:
    has_format = any(re.match(r"-h?[oO]|--[fF]ormat", word) for word in words)
    return not has_format or bool(re.search(r"%[.\d]*[ML]|(?i:TimeUsed|TimeLeft|Elapsed)", " ".join(words)))
