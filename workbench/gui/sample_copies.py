"""The user's own copies of the bundled samples.

The window never edits a sample in the installation, which may be read-only and is replaced by an upgrade.
"""

from itertools import count
from pathlib import Path

from workbench.gui.editor.drafts import Draft
from workbench.gui.state.preferences import Preferences
from workbench.trace.unpack import write_folder
from workbench.util.bundled import SAMPLES


class SampleCopies:
    """Keeps the copies next to the settings. It never changes or removes a copy that exists."""

    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        self._folder = preferences.folder / "samples"

    def path_to_open(self, path: Path) -> Path:
        """Return the same path in the user's copy if it is in a sample, and otherwise `path` itself.

        Raises BadInput or OSError if the copy is missing and cannot be written.
        """
        resolved, samples = path.resolve(), SAMPLES.resolve()
        if samples not in resolved.parents:
            return path
        name, *inner = resolved.relative_to(samples).parts
        sample, copy = SAMPLES / name, self._folder / name
        if not sample.is_dir():
            return path
        if not (copy.is_dir() and any(copy.iterdir())):
            files = _read_files(sample)
            write_folder(copy, files, {})
            self._carry_over_work(sample, copy, list(files))
        elif not copy.joinpath(*inner).exists():
            copy = self.unchanged_copy(sample)
        return copy.joinpath(*inner)

    def recent_paths(self) -> list[Path]:
        """Return the recent paths, without a sample that an earlier version listed if its copy is there."""
        paths = [Path(path) for path in self._preferences.values.recent]
        return [
            path
            for path in paths
            if not (path.is_relative_to(SAMPLES) and self._folder / path.relative_to(SAMPLES) in paths)
        ]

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

    def _carry_over_work(self, sample: Path, copy: Path, files: list[str]) -> None:
        """Keep the breakpoints, tabs and unsaved text of a sample that an earlier version opened in place."""
        drafts = self._preferences.folder / "drafts"
        self._preferences.copy_project(sample, copy)
        for file in files:
            self._preferences.copy_project(sample / file, copy / file)  # A script can be opened by itself.
            for path, content in Draft(drafts, sample / file).abandoned().items():
                draft = Draft(drafts, copy / file)
                draft.save(content)
                draft.release()
                path.unlink()


def is_unchanged(copy: Path, sample: Path) -> bool:
    """Return whether a copy has all files of the installed sample, with the same content."""
    try:
        return all((copy / name).read_bytes() == data for name, data in _read_files(sample).items())
    except OSError:
        return False


def _read_files(sample: Path) -> dict[str, bytes]:
    return {str(path.relative_to(sample)): path.read_bytes() for path in sample.rglob("*") if path.is_file()}
