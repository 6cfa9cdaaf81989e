"""The window starts without the large modules that its first screen does not need."""

import subprocess
import sys


def test_the_window_does_not_import_the_simulator_or_other_large_modules():
    program = "import sys, workbench.gui.app; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    large = {"numpy", "yaml", "workbench.cluster", "workbench.plugins", "workbench.trace.redaction.redactor"}
    assert "workbench.gui.main_window.window" in imported
    assert imported & large == set()
