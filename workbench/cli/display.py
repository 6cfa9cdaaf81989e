"""Checks whether the window can open. It does not use Qt, which aborts the process if it cannot start."""

import ctypes
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

_WINDOW_MODULES = ("PySide6", "numpy", "qasync", "qtawesome")
# Each library's package on Debian and Ubuntu, and on RHEL and Fedora.
_QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "mesa-libEGL"),
    "libGL.so.1": ("libgl1", "mesa-libGL"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libX11.so.6": ("libx11-6", "libX11"),
}
_X11_LIBRARIES = {
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb.so.1": ("libxcb1", "libxcb"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    **{
        f"libxcb-{name}.so.{number}": (f"libxcb-{name}{number}", "libxcb")
        for name, number in {
            "randr": 0,
            "render": 0,
            "shape": 0,
            "shm": 0,
            "sync": 1,
            "xfixes": 0,
            "xkb": 1,
        }.items()
    },
}
_WAYLAND_LIBRARIES = {
    "libwayland-client.so.0": ("libwayland-client0", "libwayland-client"),
    "libwayland-cursor.so.0": ("libwayland-cursor0", "libwayland-cursor"),
}


class DisplayProblem(NamedTuple):
    """A reason why the window cannot open, and its fix."""

    message: str
    fix: str


def qt_platform() -> str:
    """Return the platform plugin that Qt will try first, or "" if there is no display."""
    if sys.platform != "linux":
        return sys.platform
    chosen = re.split("[:;]", os.environ.get("QT_QPA_PLATFORM", ""))[0]
    if chosen and not chosen.startswith(("xcb", "wayland")):
        return chosen
    if os.environ.get("WAYLAND_DISPLAY") and chosen != "xcb":
        return "wayland"
    return "xcb" if os.environ.get("DISPLAY") else ""


def check_packages() -> DisplayProblem | None:
    """Check for the window's Python packages, which a terminal-only installation does not have."""
    if all(map(find_spec, _WINDOW_MODULES)):
        return None
    return DisplayProblem(
        "This installation has only the terminal commands, such as `run`, `check` and `trace show`.",
        "To get the window, uninstall slurm-lua-workbench-terminal, and install the full package from "
        "the top folder of the source, for example with `pipx install .`.",
    )


def check_libraries(for_platform: str) -> DisplayProblem | None:
    if problem := check_packages():
        return problem
    if sys.platform != "linux":
        return None
    needed = _QT_LIBRARIES | {"xcb": _X11_LIBRARIES, "wayland": _WAYLAND_LIBRARIES}.get(for_platform, {})
    missing = {name: packages for name, packages in needed.items() if _is_missing(name)}
    if not missing:
        return None
    debian, rhel = (" ".join(dict.fromkeys(names)) for names in zip(*missing.values(), strict=True))
    return DisplayProblem(
        f"The window needs system libraries that are not installed: {', '.join(missing)}.",
        f"On Debian or Ubuntu: sudo apt install {debian}\n"
        f"On RHEL or Fedora (with EPEL): sudo dnf install {rhel}",
    )


def _is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def check_display() -> DisplayProblem | None:
    fix = "To open the window, use a desktop session or log in with `ssh -X`."
    if not qt_platform():
        return DisplayProblem("There is no display.", fix)
    if qt_platform() == "xcb" and not _is_missing("libxcb.so.1") and not _can_connect_to_x():
        return DisplayProblem(f"There is no display: cannot connect to {os.environ['DISPLAY']}.", fix)
    if qt_platform() == "wayland" and not os.environ.get("DISPLAY"):
        socket = Path(os.environ.get("XDG_RUNTIME_DIR", "/"), os.environ["WAYLAND_DISPLAY"])
        return (
            None if socket.exists() else DisplayProblem(f"There is no display: {socket} does not exist.", fix)
        )
    return None


def _can_connect_to_x() -> bool:
    # The connection is left open. An X server resets when its last client leaves, and rejects Qt meanwhile.
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    return not xcb.xcb_connection_has_error(ctypes.c_void_p(xcb.xcb_connect(None, None)))
