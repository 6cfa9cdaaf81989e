"""The actions that the toolbar, the notices and the panels offer in addition to the menus."""

from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from workbench.gui import theme
from workbench.gui.widgets.rows import UiCommand


def new_action(
    window: QWidget, title: str, keys: str = "", *, icon: str = "", role: str = "accent", label: str = ""
) -> QAction:
    """Create an action. Several `keys` are separated by "; ", and `label` replaces the title on buttons."""
    action = QAction(title, window)
    plain_title = title.replace("&", "")
    action.setIconText(label or plain_title)
    action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
    action.setToolTip(plain_title.removesuffix("…") + (f" ({action.shortcut().toString()})" if keys else ""))
    if icon:
        action.setIcon(theme.icon(icon, role))
    return action


def button_command(action: QAction, with_keys: bool = True) -> UiCommand:
    """Return the command for a button that triggers the action, with a title such as "Run (F5)"."""
    keys = with_keys and action.shortcut().toString()
    return UiCommand(f"{action.iconText()} ({keys})" if keys else action.iconText(), action.trigger)


class SharedActions:
    """The actions that appear outside the menus too. The main window's menus connect and enable them."""

    def __init__(self, window: QWidget) -> None:
        new = partial(new_action, window)
        self.open_folder = new("Open &folder…", "Ctrl+K")
        self.import_site = new("Import site…")
        self.save_scenario = new("Save as s&cenario…")
        self.save_project = new("Save as &project…")
        self.export = new("&Export trace…", "Ctrl+E", icon="export", role="text", label="Export trace")
        self.show_variables = new("Variables", "Ctrl+5")
        self.show_console = new("Console", "Ctrl+8")
        self.show_problems = new("Problems", "Ctrl+Shift+M")
        self.show_commands = new("Commands", "Ctrl+Shift+K")
        self.show_payload = new("Payload", "Ctrl+Shift+L")
        self.show_verdict = new("Verdict", "Ctrl+Shift+V")
        self.show_impact = new("Impact", label="Show impact")
        self.run = new("&Run or continue", "F5", icon="debug-continue", role="success", label="Run")
        self.pause = new("&Pause", "F6", icon="debug-pause")
        self.restart = new(
            "Rest&art at the first hook",
            "Ctrl+Shift+F5",
            icon="debug-restart",
            role="success",
            label="Restart",
        )
        self.run_again = new("Run a&gain from the start", "Ctrl+F5", label="Run again")
        self.stop = new("&Stop", "Shift+F5", icon="debug-stop", role="text")
        self.next_hook = new("&Next hook", "F8", icon="debug-continue-small")
        self.step_over = new("Step &over", "F10", icon="debug-step-over", label="Over")
        self.step_into = new("Step &into", "F11", icon="debug-step-into", label="Into")
        self.step_out = new("Step o&ut", "Shift+F11", icon="debug-step-out", label="Out")
        self.step_back = new("Step &back one line", "Ctrl+B", icon="debug-step-back", label="Back")
        self.previous_hook = new("Previous &hook", "Shift+F8", icon="debug-reverse-continue")
        self.return_to_present = new("Return to &the present", "Ctrl+F8")
        self.explore = new("E&xplore with fault injection", "Ctrl+Shift+E", icon="search", label="Explore")
        self.choose_seed = new("Select seed…")
        self.submit = new("&Submit job…", "Ctrl+J")
