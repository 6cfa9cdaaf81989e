import errno
import os
import resource
import shutil
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gui.editor.editor_driver import SCRIPT, Key, Modifier
from tests.gui.window_driver import TIMEOUT_MS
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
def test_a_save_changes_only_what_was_typed(editor, before, after):
    editor.open(before)
    editor.type("1\n2")
    assert editor.tabs.strip.bar.tabText(0) == "demo.lua ●"
    assert editor.tabs.save()
    assert (editor.folder / "demo.lua").read_bytes() == after
    assert editor.saved == [("demo.lua", after)]
    assert editor.tabs.strip.bar.tabText(0) == "demo.lua"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"\r", b"\n", b"a", b"\xe9", "é".encode(), b"\xef\xbb\xbf"])).map(b"".join))
def test_any_bytes_survive_decoding_and_encoding(data):
    assert TextFile(data).encode(TextFile(data).text) == data


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_save_keeps_the_mode_and_the_links(editor, link):
    real = editor.folder / "real.lua"
    real.touch(0o750)
    link(real, editor.folder / "demo.lua")
    editor.open("a")
    editor.type("b")
    editor.tabs.save()
    assert real.read_text() == "ba"
    assert real.samefile(editor.folder / "demo.lua")
    assert real.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_save_says_why_and_loses_nothing(editor, monkeypatch, code):
    def fail(_):
        raise OSError(code, os.strerror(code))

    view = editor.open()
    editor.type("x")
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", fail)
        assert not editor.tabs.save_all()
    assert os.strerror(code) in editor.notice.label.text()
    assert [path.read_text() for path in editor.folder.iterdir()] == [SCRIPT]
    assert (view.text, editor.saved) == ("x" + SCRIPT, [])
    editor.click(editor.notice.buttons["Save"])
    assert (editor.folder / "demo.lua").read_text() == "x" + SCRIPT
    assert editor.notice.isHidden()


@pytest.mark.parametrize("hard_linked", [False, True])
def test_a_write_that_runs_out_of_space_leaves_the_file_unchanged(tmp_path, hard_linked):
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
    assert {file.read_bytes() for file in tmp_path.iterdir()} == {b"old"}


def test_a_character_that_cannot_be_encoded_can_be_saved_as_utf8(editor):
    editor.open(b"\xe9")
    editor.paste("€")
    assert not editor.tabs.save()
    assert "'€' on line 1 cannot be encoded in latin-1" in editor.notice.label.text()
    editor.click(editor.notice.buttons["Save as UTF-8"])
    assert (editor.folder / "demo.lua").read_bytes() == "€é".encode()


def test_changes_by_another_editor_are_picked_up(editor):
    view = editor.open()
    editor.tabs.go_to_line(7)
    for added in ("-- 1\n", "-- 2\n-- 1\n"):
        (editor.folder / "new").write_text(added + SCRIPT)
        with editor.qtbot.waitSignal(editor.tabs.saved):
            (editor.folder / "new").replace(editor.folder / "demo.lua")
        assert view.text == added + SCRIPT
    assert (editor.tabs.current_line, editor.tabs.unsaved_files) == (9, [])


@pytest.mark.parametrize(("choice", "kept"), [("Reload from disk", "theirs"), ("Overwrite", "mine")])
def test_when_both_changed_the_file_the_user_chooses(editor, choice, kept):
    view = editor.open("")
    editor.type("mine")
    (editor.folder / "demo.lua").write_text("theirs")
    assert not editor.tabs.save()
    editor.click(editor.notice.buttons[choice])
    assert view.text == (editor.folder / "demo.lua").read_text() == kept


def test_a_deleted_project_keeps_its_text(editor):
    view = editor.open()
    shutil.rmtree(editor.folder)
    editor.qtbot.waitUntil(editor.notice.isVisible, timeout=TIMEOUT_MS)
    assert not editor.tabs.save()
    assert "No such file" in editor.notice.label.text()
    assert view.text == SCRIPT


def test_unsaved_text_survives_a_crash(editor):
    editor.open()
    editor.type("x")
    editor.qtbot.waitUntil(lambda: any(editor.drafts.glob("*.json")), timeout=TIMEOUT_MS)
    editor.start_after_kill()
    assert editor.view.text == "x" + SCRIPT
    editor.click(editor.notice.buttons["Discard"])
    assert editor.view.text == SCRIPT
    assert not any(editor.drafts.iterdir())


def test_the_drafts_of_two_windows_both_survive_a_kill(editor):
    editor.open("")
    editor.type("first")
    editor.wait_for_draft("first")
    editor.start()
    assert editor.open("").text == ""  # The draft of a window that is still open is not taken from it.
    editor.type("second")
    editor.wait_for_draft("second")
    editor.start_after_kill()
    assert editor.view.text == "first"
    editor.click(editor.notice.buttons["Show the next version"])
    assert editor.view.text == "second"
    assert editor.tabs.save()
    editor.click(editor.notice.buttons["Show it"])
    assert editor.view.text == "first"
    assert not editor.tabs.save()


@pytest.mark.parametrize("restarts", [0, 1, 2])
@pytest.mark.parametrize("changed_while_open", [False, True])
def test_an_outside_change_is_overwritten_only_on_request(editor, restarts, changed_while_open):
    path = editor.folder / "demo.lua"
    editor.open("")
    editor.type("mine")
    path.write_text("theirs")
    if changed_while_open:
        editor.load()
    for _ in range(restarts):
        editor.tabs.close()
        editor.start()
        editor.load()
        editor.click(editor.notice.buttons["Keep"])
    assert [editor.tabs.save(), editor.tabs.save(), editor.tabs.save_all()] == [False] * 3
    assert "Another program changed" in editor.notice.label.text()
    assert path.read_text() == "theirs"
    editor.click(editor.notice.buttons["Overwrite"])
    assert path.read_text() == "mine"


def test_a_draft_of_the_first_release_is_restored(editor):
    path = editor.folder / "demo.lua"
    path.write_text("old")
    editor.drafts.mkdir()
    draft = editor.drafts / f"{sha256(bytes(path)).hexdigest()[:32]}.json"
    draft.write_text(f'{{"text":"new","base":"{sha256(b"old").hexdigest()}","version":1}}')
    editor.load()
    assert editor.tabs.save()
    assert (path.read_text(), draft.exists()) == ("new", False)


def test_a_stored_draft_is_read_and_a_corrupt_one_is_ignored(editor):
    editor.open()
    editor.type("x")
    editor.tabs.close()
    [draft] = editor.drafts.iterdir()
    draft.write_text("{")
    editor.start()
    editor.load()
    assert editor.tabs.open_files == []
    draft.write_text('{"version": 1, "text": "kept", "base": "00"}')
    editor.load()
    assert editor.view.text == "kept"
    assert "has changed since" in editor.notice.label.text()


@pytest.mark.parametrize(
    ("choice", "still_open", "on_disk"),
    [("Save", [], "xa"), ("Discard", [], "a"), ("Cancel", ["demo.lua"], "a")],
)
def test_closing_an_unsaved_tab_asks_whether_to_save(editor, choice, still_open, on_disk):
    editor.open("a")
    editor.type("x")
    editor.tabs.close_tab()
    editor.click(editor.notice.buttons[choice])
    assert (editor.tabs.open_files, (editor.folder / "demo.lua").read_text()) == (still_open, on_disk)


def test_the_files_of_an_opened_trace_are_read_only(editor):
    editor.tabs.set_project(None, {"a&b.lua": b"a\nb"})
    view = editor.tabs.open_file("a&b.lua")
    editor.tabs.focus()
    editor.type("x\n")
    editor.view.toggle_comment()
    editor.press(Key.Key_End, Modifier.ControlModifier)
    assert (view.text, editor.tabs.current_line) == ("a\nb", 2)
    assert editor.tabs.strip.bar.tabText(0) == "a&&b.lua"


def test_a_link_out_of_the_project_that_replaces_an_open_file_is_not_followed(editor, tmp_path_factory):
    private = tmp_path_factory.mktemp("home") / "notes"
    private.write_text("private")
    editor.open("a")
    editor.type("b")
    (editor.folder / "demo.lua").unlink()
    (editor.folder / "demo.lua").symlink_to(private)
    editor.tabs.save()
    assert (private.read_text(), editor.tabs.text("demo.lua")) == ("private", "ba")
    assert "symbolic link" in editor.notice.label.text()
