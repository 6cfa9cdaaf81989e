import pytest

from workbench.gui.files import operations
from workbench.trace.events import Logged
from workbench.util.bundled import FIRST_SAMPLE


def test_new_files_folders_and_scenarios_appear_in_the_tree(user):
    folder = user.workspace.project.folder
    user.command("New folder")
    user.answer("lib")
    user.click_row("project", "lib")
    user.choose_from_context_menu("New file")
    form = user.form()
    user.press("End")
    user.type("site.lua")
    user.confirm(form)
    user.type("return {}")
    user.press("Ctrl+S")
    assert (folder / "lib/site.lua").read_text() == "return {}"
    assert user.rows("project")[:2] == ["lib", "site.lua"]
    user.command("New scenario")
    user.answer("smoke")
    user.click_button("Run scenario")
    user.press("F5")
    assert user.workspace.recording.index.header.setup.scenario == "smoke.scenario.yaml"
    assert "all expectations passed" in user.status


@pytest.mark.parametrize(
    ("name", "error"), [("hres.lua", "already exists"), ("../x.lua", "outside"), ("lib/", "name of the file")]
)
def test_an_unusable_name_is_refused_and_nothing_is_written(user, tmp_path, name, error):
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.lua")}
    user.press("Ctrl+Alt+N")
    form = user.form()
    user.enter(name)
    assert error in form.error.text()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.lua")} == before


def test_a_renamed_file_keeps_its_tab_breakpoint_and_unsaved_text(user):
    folder, line = user.workspace.project.folder, user.line_of("local session = qpuctl")
    user.click_gutter(line)
    user.press("Ctrl+1", "End")
    user.type(" -- edited")
    user.click_row("project", "hres.lua")
    user.press("F2")
    user.answer("lib/device.lua")
    assert not (folder / "hres.lua").exists()
    assert "-- edited" in (folder / "lib/device.lua").read_text()
    assert (user.editor.current_file, user.editor.current_line) == ("lib/device.lua", line)
    assert list(user.workspace.breakpoints.in_file("lib/device.lua")) == [line]


def test_without_a_trash_deleting_asks_a_second_time(user, monkeypatch):
    monkeypatch.setattr(operations, "move_to_trash", lambda workspace, name: False)
    path = user.workspace.project.folder / "README.md"
    user.click_row("project", "README.md")
    user.press("Del")
    form = user.form()
    user.click(form.confirm)
    assert path.exists()
    assert form.confirm.text() == "Delete permanently"
    user.confirm(form)
    assert not path.exists()
    assert "README.md" not in user.rows("project") + user.editor.open_files


def test_save_as_continues_in_the_new_file_and_leaves_the_old_one(user):
    folder = user.workspace.project.folder
    original = (folder / "hres.lua").read_text()
    user.press("Ctrl+Home")
    user.type("-- copy ")
    user.press("Ctrl+Shift+S")
    user.answer(str(folder / "copy.lua"))
    assert (folder / "copy.lua").read_text() == "-- copy " + original
    assert (folder / "hres.lua").read_text() == original
    assert (user.editor.current_file, user.editor.unsaved_files) == ("copy.lua", [])


def test_a_file_that_another_program_creates_appears(user):
    (user.workspace.project.folder / "notes.txt").write_text("hello")
    user.wait(lambda: "notes.txt" in user.rows("project"))


@pytest.mark.parametrize("opens_script", [False, True])
def test_typing_in_a_generated_file_offers_to_save_it(open_window, tmp_path, opens_script):
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "hres.lua").write_bytes((FIRST_SAMPLE / "hres.lua").read_bytes())
    user = open_window(folder / "hres.lua" if opens_script else folder)
    user.press("Ctrl+P")
    user.enter("resources.yaml")
    user.type("#")
    user.click_button("Save to project and edit")
    if opens_script:
        folder = tmp_path / "saved"
        user.answer(str(folder))
    user.type("# mine")
    user.press("Return", "Ctrl+S")
    assert (folder / "resources.yaml").read_text().startswith("# mine\n")
    assert not any("generated" in row for row in user.rows("project"))


def test_a_stub_with_state_is_created_from_a_problem(open_window, copy_sample):
    checkout = 'io.popen("licctl checkout " .. n):read("a")'
    calls = f'for n = 1, 3 do slurm.log_info("got %s", {checkout}) end'
    hook = "function hres_destroy_context"
    user = open_window(copy_sample("device-reservation", hres=(hook, f"{calls}\n{hook}")))
    user.press("F5")
    user.click_row("problems", "licctl")
    details = user.panel("problems").detail
    assert details.widget().width() <= details.viewport().width()  # No button is cut off.
    user.click_button("Add a stub with state")
    assert user.editor.current_file == "stubs/licctl.lua"
    user.press("F5")
    log = [event.text for event in user.workspace.recording.index.all(Logged)]
    assert any("got seat-2" in line for line in log)
    assert not any("seat-3" in line for line in log)  # The stub remembers that both seats are taken.


def test_a_stub_with_state_is_added_from_the_menu_and_an_existing_file_is_kept(user):
    user.command("New Lua stub")
    user.answer("/opt/bin/licctl")
    user.type("-- mine ")
    user.press("Ctrl+Alt+S")
    user.command("New Lua stub")
    user.answer("licctl")
    assert user.editor.view.text.startswith("-- mine ")
    assert user.editor.text("busy-morning.scenario.yaml").count("lua: stubs/licctl.lua") == 2


def test_the_selected_scenario_can_be_renamed_and_then_deleted(
    open_window, copy_sample, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    user = open_window(copy_sample("device-reservation") / "unhealthy-rack.scenario.yaml")
    user.click_row("project", "unhealthy-rack")
    user.choose_from_context_menu("Rename")
    user.answer("zz.scenario.yaml")
    user.press("Ctrl+Shift+F5")
    assert user.workspace.project.header.setup.scenario == "zz.scenario.yaml"
    user.click_row("project", "zz.scenario")
    user.press("Del")
    user.confirm(user.form())
    assert (tmp_path / "Trash/files/zz.scenario.yaml").exists()
    user.press("Ctrl+Shift+F5")
    assert user.workspace.project.header.setup.scenario == "busy-morning.scenario.yaml"


def test_a_file_that_another_program_deletes_disappears_but_its_tab_keeps_the_text(user):
    folder, text = user.workspace.project.folder, user.editor.view.text
    for file in ("README.md", "hres.lua"):
        (folder / file).unlink()
    user.wait(lambda: not {"README.md", "hres.lua"} & set(user.rows("project")))
    assert user.editor.view.text == text
    user.press("Ctrl+1", "Ctrl+S")
    user.wait(lambda: "hres.lua" in user.rows("project"))
    assert (folder / "hres.lua").read_text() == text


def test_the_result_of_a_command_is_shown_in_front_of_an_error(open_window, copy_sample):
    user = open_window(copy_sample("device-reservation", hres=("local kept = {}", "local kept = {} error()")))
    user.press("F5")
    user.command("New Lua stub")
    user.answer("licctl")
    notices = user.workspace.notices.shown.values()
    assert any(notice.tone == "error" for notice in notices)
    assert ["now uses stubs/licctl.lua" in notice.text for notice in notices if notice.isVisible()] == [True]
