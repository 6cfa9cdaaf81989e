import errno
import os
import resource
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gui.editor.desk import SCRIPT, Key, Modifier
from tests.gui.user import PATIENCE_MS
from workbench.gui.editor.text_file import TextFile, write_file


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(b"a\r\nb", b"1\r\n2a\r\nb", id="crlf"),
        pytest.param(b"\xef\xbb\xbfa\n", b"\xef\xbb\xbf1\n2a\n", id="bom"),
        pytest.param(b"a -- caf\xe9\n", b"1\n2a -- caf\xe9\n", id="latin-1"),
        pytest.param(b"a\nb\r\nc\n", b"1\n2a\nb\r\nc\n", id="mixed-endings"),
        pytest.param("a\u00a0\u2028\t\0".encode(), "1\n2a\u00a0\u2028\t\0".encode(), id="odd-spaces"),
        pytest.param("a\u2029".encode(), "1\n2a\u2029".encode(), id="paragraph-separator"),
    ],
)
def test_a_save_changes_only_what_was_typed(desk, before, after):
    desk.open(before)
    desk.type("1\n2")
    assert desk.tabs.strip.bar.tabText(0) == "demo.lua ●"
    assert desk.tabs.save()
    assert (desk.folder / "demo.lua").read_bytes() == after
    assert desk.saved == [("demo.lua", after)]
    assert desk.tabs.strip.bar.tabText(0) == "demo.lua"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"\r", b"\n", b"a", b"\xe9", "é".encode(), b"\xef\xbb\xbf"])).map(b"".join))
def test_any_bytes_come_back_as_they_were(data):
    assert TextFile(data).encode(TextFile(data).text) == data


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_save_keeps_the_mode_and_the_links(desk, link):
    real = desk.folder / "real.lua"
    real.touch(0o750)
    link(real, desk.folder / "demo.lua")
    desk.open("a")
    desk.type("b")
    desk.tabs.save()
    assert real.read_text() == "ba"
    assert real.samefile(desk.folder / "demo.lua")
    assert real.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_save_says_why_and_loses_nothing(desk, monkeypatch, code):
    def fail(_):
        raise OSError(code, os.strerror(code))

    view = desk.open()
    desk.type("x")
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", fail)
        assert not desk.tabs.save_all()
    assert os.strerror(code) in desk.notice.label.text()
    assert [path.read_text() for path in desk.folder.iterdir()] == [SCRIPT]
    assert (view.text, desk.saved) == ("x" + SCRIPT, [])
    desk.click(desk.notice.buttons["Save"])
    assert (desk.folder / "demo.lua").read_text() == "x" + SCRIPT
    assert desk.notice.isHidden()


@pytest.mark.parametrize("hard_linked", [False, True])
def test_a_write_that_runs_out_of_room_leaves_the_file_whole(tmp_path, hard_linked):
    path = tmp_path / "demo.lua"
    path.write_bytes(b"old")
    if hard_linked:
        os.link(path, tmp_path / "other.lua")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_file(path, b"new" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {each.read_bytes() for each in tmp_path.iterdir()} == {b"old"}


def test_a_character_that_the_encoding_lacks_is_not_lost(desk):
    desk.open(b"\xe9")
    desk.paste("€")
    assert not desk.tabs.save()
    assert "lacks '€' on line 1" in desk.notice.label.text()
    desk.click(desk.notice.buttons["Save as UTF-8"])
    assert (desk.folder / "demo.lua").read_bytes() == "€é".encode()


def test_changes_by_another_editor_are_picked_up(desk):
    view = desk.open()
    desk.tabs.go_to_line(7)
    for added in ("-- 1\n", "-- 2\n-- 1\n"):
        (desk.folder / "new").write_text(added + SCRIPT)
        with desk.qtbot.waitSignal(desk.tabs.saved):
            (desk.folder / "new").replace(desk.folder / "demo.lua")
        assert view.text == added + SCRIPT
    assert (desk.tabs.current_line, desk.tabs.unsaved_files) == (9, [])


@pytest.mark.parametrize(("choice", "kept"), [("Load Theirs", "theirs"), ("Save Mine", "mine")])
def test_when_both_changed_the_file_the_user_chooses(desk, choice, kept):
    view = desk.open("")
    desk.type("mine")
    (desk.folder / "demo.lua").write_text("theirs")
    assert not desk.tabs.save()
    desk.click(desk.notice.buttons[choice])
    assert view.text == (desk.folder / "demo.lua").read_text() == kept


def test_a_deleted_project_keeps_its_text(desk):
    view = desk.open()
    shutil.rmtree(desk.folder)
    desk.qtbot.waitUntil(desk.notice.isVisible, timeout=PATIENCE_MS)
    assert not desk.tabs.save()
    assert "No such file" in desk.notice.label.text()
    assert view.text == SCRIPT


def test_unsaved_text_survives_a_crash(desk):
    desk.open()
    desk.type("x")
    desk.qtbot.waitUntil(lambda: any(desk.drafts.glob("*.json")), timeout=PATIENCE_MS)
    desk.start()  # The first editor was not closed.
    desk.load()
    assert desk.view.text == "x" + SCRIPT
    desk.click(desk.notice.buttons["Discard"])
    assert desk.view.text == SCRIPT
    assert not any(desk.drafts.iterdir())


def test_a_stored_draft_is_read_and_a_spoilt_one_ignored(desk):
    desk.open()
    desk.type("x")
    desk.tabs.close()
    [draft] = desk.drafts.iterdir()
    draft.write_text("{")
    desk.start()
    desk.load()
    assert desk.tabs.open_files == []
    draft.write_text('{"version": 1, "text": "kept", "base": "00"}')
    desk.load()
    assert desk.view.text == "kept"
    assert "has changed since" in desk.notice.label.text()


@pytest.mark.parametrize(
    ("choice", "still_open", "on_disk"),
    [("Save", [], "xa"), ("Discard", [], "a"), ("Cancel", ["demo.lua"], "a")],
)
def test_closing_an_unsaved_tab_asks(desk, choice, still_open, on_disk):
    desk.open("a")
    desk.type("x")
    desk.tabs.close_tab()
    desk.click(desk.notice.buttons[choice])
    assert (desk.tabs.open_files, (desk.folder / "demo.lua").read_text()) == (still_open, on_disk)


def test_a_traces_sources_cannot_be_edited(desk):
    desk.tabs.set_project(None, {"a&b.lua": b"a\nb"})
    view = desk.tabs.open_file("a&b.lua")
    desk.tabs.focus()
    desk.type("x\n")
    desk.tabs.toggle_comment()
    desk.press(Key.Key_End, Modifier.ControlModifier)
    assert (view.text, desk.tabs.current_line) == ("a\nb", 2)
    assert desk.tabs.strip.bar.tabText(0) == "a&&b.lua"
