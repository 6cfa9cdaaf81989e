"""Writes the result file of a shard, and merges the files of all shards."""

from pathlib import Path

import msgspec

from workbench.explore.result import FORMAT_VERSION, ExploreResult
from workbench.project.folder import read_file
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.util.symlinks import output_path, path_inside

_PATTERN = "shard-*-of-*.json"
_IDENTITY_LABELS = {
    "digest": "project files",
    "lua": "Lua version",
    "runs": "number of runs",
    "shards": "number of shards",
    "workbench_version": "workbench version",
}


class _VersionOnly(msgspec.Struct):
    version: int


def write_result(folder: Path, result: ExploreResult) -> Path:
    path = output_path(folder, f"shard-{result.shards[0]}-of-{result.identity.shards}.json")
    write_atomically(path, msgspec.json.encode(result, order="deterministic") + b"\n")
    return path


def merge_shards(folder: Path) -> ExploreResult:
    if not (paths := sorted(path_inside(folder, path.name) for path in folder.glob(_PATTERN))):
        fix = "Specify the folder that `explore --shard I/N --out DIR` wrote to."
        raise BadInput(f"This folder has no {_PATTERN} file.", str(folder), fix=fix)
    merged = _read(paths[0])
    for path in paths[1:]:
        part = _read(path)
        if part.identity != merged.identity:
            ours, theirs = msgspec.structs.asdict(merged.identity), msgspec.structs.asdict(part.identity)
            label = next(_IDENTITY_LABELS.get(name, name) for name in ours if ours[name] != theirs[name])
            message = f"This shard and {paths[0].name} are from explorations that differ in their {label}."
            raise BadInput(message, str(path), fix="Use a separate output folder for each exploration.")
        if set(part.shards) & set(merged.shards):
            message = "Another file in this folder contains the same shard."
            raise BadInput(message, str(path), fix="Remove the copy.")
        merged.merge(part)
    return merged


def _read(path: Path) -> ExploreResult:
    data = read_file(path).removeprefix(b"\xef\xbb\xbf")
    try:
        if (version := msgspec.json.decode(data, type=_VersionOnly).version) > FORMAT_VERSION:
            message = f"This file has format version {version}, but only up to {FORMAT_VERSION} is supported."
            raise BadInput(message, str(path), fix="Install a newer version of the workbench.")
        result = msgspec.json.decode(data, type=ExploreResult)
    except (ValueError, RecursionError) as error:
        message = f"This is not a valid shard file: {error}."
        raise BadInput(message, str(path), fix="Run that shard again.") from None
    explained = all(any(line.decisive for line in failure.explanation_lines) for failure in result.failures)
    if not explained or result.runnable_lines.keys() != result.lines_reached.keys():
        raise BadInput("This shard file is damaged.", str(path), fix="Run that shard again.")
    return result
