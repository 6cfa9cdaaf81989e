"""The locations of the files that ship with the workbench."""

from pathlib import Path

import workbench

_PACKAGE = Path(workbench.__file__).parent
# A wheel has both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent

RESOURCES = _ROOT / "resources"
SAMPLES = _ROOT / "samples"
FIRST_SAMPLE = SAMPLES / "device-reservation"  # It opens when no path is given.
