"""The main window's actions, command palette, docks, themes, settings and keyboard access."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from workbench.gui.main_window.panel_registry import PANELS
from workbench.gui.state.preferences import Preferences
from workbench.gui.theme import DARK, colors
from workbench.plugins import KINDS


def test_no_action_is_listed_twice_or_shares_a_shortcut_or_a_mnemonic(user):
    items = [(menu, item.action) for menu, item in user.window.menus.items]
    actions = [action for _, action in items]
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    letters = [
        (menu, found[1].lower()) for menu, action in items if (found := re.search("&(.)", action.text()))
    ]
    assert set(vars(user.workspace.actions).values()) <= set(actions)
    for values in (actions, keys, letters):
        assert [value for value, count in Counter(values).items() if count > 1] == []


def test_the_palette_lists_keys_and_gives_the_focus_back(user):
    user.press("Ctrl+Shift+P")
    user.type("step")
    assert "Step over Run F10" in user.rows(user.quick_pick.list)
    user.press("Escape")
    assert user.quick_pick is None
    assert user.editor.view.hasFocus()
    user.command("go to hook", "maintenance")
    assert user.editor.current_line == user.line_of("function hres_maintenance")
    user.press("Ctrl+P")
    user.enter("resou")
    assert user.editor.current_file == "resources.yaml"
    user.press("Ctrl+PgDown")
    assert user.editor.current_file == "hres.lua"
    user.press("Ctrl+PgUp")
    assert user.editor.current_file == "resources.yaml"


def test_every_panel_is_reached_by_keyboard_and_every_control_has_a_name(user):
    user.press_until("F8", "hres_controller_job_prerun")
    for entry in PANELS:
        user.command(f"{entry.title} View")
        dock = user.dock(entry.name)
        assert dock.is_in_front
        assert dock.isAncestorOf(QApplication.focusWidget()), entry.name
        for widget in user.window.findChildren(QWidget):
            is_control = isinstance(
                widget, QAbstractButton | QAbstractItemView | QComboBox | QLineEdit | QPlainTextEdit
            )
            if is_control and widget.isVisible() and widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
                text = widget.text() if isinstance(widget, QAbstractButton) else ""
                assert widget.accessibleName() or text or widget.parent().accessibleName(), widget
    user.press("Ctrl+1")
    assert user.editor.view.hasFocus()
    assert (user.window.width(), user.window.height()) == (1366, 768)


def test_layout_theme_breakpoints_and_watches_are_remembered(open_window, copy_sample):
    folder = copy_sample("device-reservation")
    before = sorted(folder.iterdir())
    user = open_window(folder)
    line = user.line_of("local session = qpuctl")
    user.click_gutter(line)
    user.command("Add a watch", "job.sluid")
    user.command("Colour theme", "dark")
    user.command("Select scenario", "unhealthy")
    user.command("Rearrange")
    user.click(user.dock("jobs").findChild(QAbstractButton, "qt_dockwidget_closebutton"))
    user.window.close()

    user = open_window(folder)
    assert colors() is DARK
    assert user.window.toolbar.selectors.scenario.currentText() == "unhealthy-rack"
    assert not user.dock("jobs").isVisible()
    user.press("F5")
    assert user.status.endswith(f"hres.lua:{line}")
    assert any(row.startswith('job.sluid "s') for row in user.rows("variables"))
    user.command("Reset layout")
    assert user.dock("jobs").is_in_front
    assert sorted(folder.iterdir()) == before


def test_the_toolbar_selects_a_release_and_the_project_stores_it(open_window, copy_sample):
    folder = copy_sample("job-records")
    user = open_window(folder)
    user.window.toolbar.selectors.slurm.setFocus()
    user.press("Down")
    assert user.workspace.recording.index.header.setup.slurm == "26.05"
    user.command("Store both versions in the project")
    assert (folder / "workbench.yaml").read_text().endswith('slurm: "26.05"\nlua: "5.4"\n')


def test_a_release_that_lacks_the_plugin_is_reported_and_can_be_changed_back(user):
    user.window.toolbar.selectors.slurm.setFocus()
    user.press("Down")
    assert "Slurm 26.05 has no hres/lua plugin" in user.workspace.project.error.message
    assert user.window.toolbar.selectors.slurm.currentText() == "Slurm 26.05"
    user.window.toolbar.selectors.slurm.setFocus()
    user.press("Up")
    assert user.workspace.project.error is None


def test_the_toolbar_steps_runs_and_selects_the_lua_version_and_seed(user):
    toolbar = user.window.toolbar
    user.click(toolbar.button(user.workspace.actions.next_hook))
    assert "hres_create_context" not in user.status
    toolbar.selectors.lua.setFocus()
    user.press("End")
    assert user.workspace.recording.index.header.lua_release.startswith("Lua 5.1")
    user.click(toolbar.selectors.seed)
    user.enter("7")
    setup = user.workspace.recording.index.header.setup
    assert (setup.seed, setup.lua) == (7, "5.1")
    user.click(toolbar.button(user.workspace.actions.run))
    assert user.status.startswith("Ended")
    assert not toolbar.button(user.workspace.actions.next_hook).isEnabled()


def test_a_dropped_script_runs_and_the_previous_project_is_listed_as_recent(user, tmp_path):
    script = tmp_path / "my script.lua"
    script.write_bytes(user.workspace.project.files["hres.lua"])
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(script))])
    arguments = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    for event in (QDragEnterEvent(QPointF(5, 5), *arguments), QDropEvent(QPointF(5, 5), *arguments)):
        QApplication.sendEvent(user.window, event)
    user.wait_until_idle()
    assert user.editor.current_file == "my script.lua"
    assert "hres_create_context" in user.status
    assert "resources.yaml generated" in user.rows("project")
    user.press("Ctrl+R", "Return")
    assert user.window.windowTitle().startswith("device-reservation")


@pytest.mark.parametrize("position", range(len(KINDS)), ids=[kind.declaration.kind for kind in KINDS])
def test_a_new_project_passes_and_shows_its_caveat(user, tmp_path, position):
    declaration = KINDS[position].declaration
    user.press("Ctrl+N")
    form = user.form()
    user.press("Home", *["Down"] * position)
    assert form.caveat.text() == declaration.caveat
    user.confirm(form)
    assert user.workspace.project.folder == tmp_path / f"my-{declaration.kind}"
    assert declaration.caveat in user.notices
    user.press("F5")
    assert "all expectations passed" in user.status


@pytest.mark.parametrize(
    "name", ["gui/main_window/version-1.settings.json", "compatibility/1.1.0/settings.json"]
)
def test_every_key_of_version_1_settings_survives(qapp, tmp_path, name):
    sample = Path(__file__).parents[2] / name
    (tmp_path / "settings.json").write_bytes(sample.read_bytes())
    preferences = Preferences(tmp_path)
    preferences.save()
    saved = json.loads((tmp_path / "settings.json").read_bytes())
    assert (preferences.load_error, saved | json.loads(sample.read_bytes())) == ("", saved)


def test_settings_of_version_1_are_read(open_window, copy_sample, tmp_path):
    folder = copy_sample("device-reservation")
    project = {"breakpoints": [{"on": "hook", "hook": "hres_node_job_epilog"}], "watches": ["prep.payload"]}
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/settings.json").write_text(
        json.dumps({"version": 1, "projects": {str(folder): project}})
    )
    user = open_window(folder)
    user.press("F5")
    assert "hres_node_job_epilog" in user.status
