"""Results on disk, and putting those of a job array together."""

from pathlib import Path

import msgspec

from workbench.explore.result import FORMAT_VERSION, ExploreResult
from workbench.project.folder import read_file
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput

_PATTERN = "shard-*-of-*.json"


class _Label(msgspec.Struct):
    version: int


def write_result(folder: Path, result: ExploreResult) -> Path:
    path = folder / f"shard-{result.shards[0]}-of-{result.subject.shards}.json"
    write_atomically(path, msgspec.json.encode(result, order="deterministic") + b"\n")
    return path


def merge_shards(folder: Path) -> ExploreResult:
    if not (paths := sorted(folder.glob(_PATTERN))):
        fix = "Name the folder that `explore --shard I/N --out DIR` wrote to."
        raise BadInput(f"There is no {_PATTERN} here.", str(folder), fix=fix)
    whole = _read(paths[0])
    for path in paths[1:]:
        part = _read(path)
        if part.subject != whole.subject:
            names = (it for it in part.subject.__struct_fields__)
            what = next(it for it in names if getattr(part.subject, it) != getattr(whole.subject, it))
            what = {"digest": "the project's files", "workbench": "the workbench's version"}.get(what, what)
            message = f"It belongs to another exploration than {paths[0].name}: they differ in {what}."
            raise BadInput(message, str(path), fix="Give each exploration a folder of its own.")
        if set(part.shards) & set(whole.shards):
            raise BadInput("Another file here holds the same shard.", str(path), fix="Remove the copy.")
        whole.merge(part)
    return whole


def _read(path: Path) -> ExploreResult:
    data = read_file(path).removeprefix(b"\xef\xbb\xbf")
    try:
        if (version := msgspec.json.decode(data, type=_Label).version) > FORMAT_VERSION:
            message = f"This result has format {version}; this workbench reads up to {FORMAT_VERSION}."
            raise BadInput(message, str(path), fix="Install a newer workbench.")
        result = msgspec.json.decode(data, type=ExploreResult)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"This is no shard's result: {error}.", str(path), fix="Run that shard again."
        ) from None
    told = all(any(beat.decisive for beat in it.story) for it in result.failures)
    if not told or result.lines.keys() != result.lines_reached.keys():
        raise BadInput("This result is damaged.", str(path), fix="Run that shard again.")
    return result
