"""Describes the bundled samples, from the README of each."""

import re
from pathlib import Path
from typing import NamedTuple

from workbench.util.bundled import SAMPLES


class SampleInfo(NamedTuple):
    """A sample's folder, its plugin kinds, and one sentence that says what it shows."""

    folder: Path
    kinds: tuple[str, ...]
    summary: str


def sample_summary(folder: Path) -> str:
    """Return the first sentence below the title of the sample's README, or "" if there is none."""
    readme = folder / "README.md"
    text = readme.read_text("utf-8", "replace") if readme.is_file() else ""
    body = " ".join(text.partition("\n")[2].replace("`", "").split())
    return re.split(r"(?<=\.) ", body, maxsplit=1)[0]


def list_samples() -> list[SampleInfo]:
    """Return the samples, sorted by their plugin kinds."""
    from workbench.plugins import KINDS  # The import is late because it loads the whole simulator.

    samples = []
    for folder in (path for path in SAMPLES.iterdir() if path.is_dir()):
        declarations = (kind.declaration for kind in KINDS)
        kinds = tuple(d.kind for d in declarations if any(folder.glob(f"{Path(d.script).stem}*.lua")))
        samples.append(SampleInfo(folder, kinds, sample_summary(folder)))
    return sorted(samples, key=lambda sample: (len(sample.kinds), sample.kinds, sample.folder))
