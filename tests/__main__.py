"""`make test`: runs all tests that this machine supports. The GUI tests use Xvfb if it is available."""

import os
import shutil
import sys

from workbench.cli.display import check_libraries

WITHOUT_QT = ["-p", "no:pytest-qt", "--ignore", "tests/gui", "-W", "ignore::pytest.PytestConfigWarning"]

command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4", "--dist", "loadgroup"]
if problem := check_libraries("offscreen"):
    print(f"{problem.message}\n{problem.fix}\nThe GUI tests cannot run.", file=sys.stderr, flush=True)
    if os.environ.get("CI"):
        sys.exit(2)
    command += WITHOUT_QT
elif shutil.which("xvfb-run") and not check_libraries("xcb"):
    command = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24", *command]
    os.environ["QT_QPA_PLATFORM"] = "xcb"
else:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.execvp(command[0], [*command, *sys.argv[1:]])
