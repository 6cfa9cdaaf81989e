"""The user's own copies of the bundled samples.

The installed samples may be read-only, and an upgrade replaces them.
"""

from itertools import count
from pathlib import Path

from workbench.trace.unpack import write_folder
from workbench.util.bundled import SAMPLES
from workbench.util.problems import BadInput


class SampleCopies:
    """Keeps the copies next to the settings. It never changes or removes a copy that exists."""

    def __init__(self, settings_folder: Path) -> None:
        self._folder = settings_folder / "samples"

    def folder_to_open(self, sample: Path) -> Path:
        """Return the user's copy of a sample, or the sample itself if a copy cannot be written."""
        copy = self._folder / sample.name
        try:
            if not (copy.is_dir() and any(copy.iterdir())):
                write_folder(copy, _read_files(sample), {})
        except (BadInput, OSError):
            return sample
        return copy

    def original_of(self, folder: Path) -> Path | None:
        """Return the sample of which a folder is a copy, or None if it is another folder."""
        sample = SAMPLES / folder.name.partition(".")[0]
        is_copy = folder.resolve().parent == self._folder.resolve() and sample.is_dir()
        return sample if is_copy else None

    def unchanged_copy(self, sample: Path) -> Path:
        """Return a copy that equals the installed sample. If there is none, write one under a new name."""
        copies = (self._folder / f"{sample.name}.{number}" for number in count(2))
        copy = next(copy for copy in copies if not copy.exists() or is_unchanged(copy, sample))
        if not copy.exists():
            write_folder(copy, _read_files(sample), {})
        return copy


def is_unchanged(copy: Path, sample: Path) -> bool:
    """Return whether a copy has all files of the installed sample, with the same content."""
    try:
        return all((copy / name).read_bytes() == data for name, data in _read_files(sample).items())
    except OSError:
        return False


def _read_files(sample: Path) -> dict[str, bytes]:
    return {str(path.relative_to(sample)): path.read_bytes() for path in sample.rglob("*") if path.is_file()}
