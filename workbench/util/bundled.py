"""The locations of the files that ship with the workbench."""

from pathlib import Path

import workbench

_PACKAGE = Path(workbench.__file__).parent
# A wheel has these folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent

RESOURCES = _ROOT / "resources"
SAMPLES = _ROOT / "samples"
MANUAL = _ROOT / "docs"
COLLECTING_SCRIPT = RESOURCES / "collect-site.sh"
FIRST_SAMPLE = SAMPLES / "device-reservation"  # It opens at the first start.
