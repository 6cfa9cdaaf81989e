import pytest

from tests.gui.editor.editor_driver import SCRIPT, Key, Modifier
from workbench.gui.theme import DARK, LIGHT, current_theme


@pytest.mark.parametrize(
    ("file", "text", "word", "role"),
    [
        ("a.lua", "local x = 12", "local", "keyword"),
        ("a.lua", "local x = 12", "12", "number"),
        ("a.lua", "return slurm.SUCCESS", "SUCCESS", "number"),
        ("a.lua", "function go() end", "go", "function"),
        ("a.lua", "--[[ one\nreturn two", "return", "comment"),
        ("a.lua", "x = [==[ one ]]\nreturn two", "return", "string"),
        ("a.lua", "x = [==[\n]==] return", "return", "keyword"),
        ("a.lua", 'x = "--[[" \nreturn', "return", "keyword"),
        ("a.lua", "-- [[\nreturn", "return", "keyword"),
        ("a.lua", 'x = "a\\"b" return', "return", "keyword"),
        ("a.lua", 'x = "one \\\nreturn"', "return", "string"),
        ("a.lua", 'x = "never closed\nreturn', "return", "keyword"),
        ("a.lua", 'x = "🙂🙂🙂🙂" or 1', "or", "keyword"),
        ("a.LUA.example", "return 1", "return", "keyword"),
        ("a.yaml", "count: 4 # racks", "count", "function"),
        ("a.yaml", "count: 4 # racks", "racks", "comment"),
        ("slurm.conf", "NodeName=n1 CPUs=4", "CPUs", "function"),
        ("job.sh", "if true; then :; fi", "then", "keyword"),
    ],
)
def test_a_word_is_highlighted_in_its_role(editor, file, text, word, role):
    editor.open(text, file)
    assert editor.colour(text.count("\n") + 1, word) == getattr(LIGHT, role)


def test_opening_a_long_comment_recolours_distant_lines_until_it_is_undone(editor):
    editor.open("\n" + "return 1\n" * 500)
    editor.type("--[[")
    editor.press(Key.Key_End, Modifier.ControlModifier)
    assert editor.colour(500, "return") == LIGHT.comment
    editor.press(Key.Key_Z, Modifier.ControlModifier)
    editor.press(Key.Key_End, Modifier.ControlModifier)
    assert editor.colour(500, "return") == LIGHT.keyword


def test_changing_the_theme_recolours_the_text_without_modifying_it(editor):
    editor.open()
    assert editor.colour(2, "local") == LIGHT.keyword
    current_theme().choose("dark")
    assert editor.colour(2, "local") == DARK.keyword
    assert editor.tabs.unsaved_files == []


@pytest.mark.parametrize("unit", ["\t", "  ", "    "])
def test_typing_indents_as_the_file_does(editor, unit):
    view = editor.open(f"do\n{unit}x()\nend\n")
    editor.press(Key.Key_End, Modifier.ControlModifier)
    editor.type("if a then -- do\nb()\nelse\nc()\nend\n")
    assert view.text.split("\n")[3:] == ["if a then -- do", f"{unit}b()", "else", f"{unit}c()", "end", ""]


def test_tab_indents_a_selection_and_shift_tab_unindents_it(editor):
    view = editor.open("a\n\nb\nc")
    for _ in range(3):
        editor.press(Key.Key_Down, Modifier.ShiftModifier)
    editor.press(Key.Key_Tab)
    assert view.text == "    a\n\n    b\nc"
    editor.press(Key.Key_Backtab, Modifier.ShiftModifier)
    assert view.text == "a\n\nb\nc"


@pytest.mark.parametrize(("file", "prefix"), [("a.lua", "--"), ("a.yaml", "#")])
def test_comments_toggle_and_undo_in_one_step(editor, file, prefix):
    view = editor.open("  a\n\n    b", file)
    editor.press(Key.Key_A, Modifier.ControlModifier)
    editor.view.toggle_comment()
    commented = f"  {prefix} a\n\n  {prefix}   b"
    assert view.text == commented
    editor.view.toggle_comment()
    assert view.text == "  a\n\n    b"
    editor.press(Key.Key_Z, Modifier.ControlModifier)
    assert view.text == commented


@pytest.mark.parametrize(
    ("text", "line", "column", "marked"),
    [
        ('f(")", (1))', 1, 1, [(1, "("), (10, ")")]),
        ("if a then\n do end\nend", 3, 1, [(0, "if"), (18, "end")]),
        ("f(1", 1, 1, []),
    ],
)
def test_the_matching_bracket_is_highlighted(editor, text, line, column, marked):
    view = editor.open(text)
    editor.click(view.viewport(), editor.point(line, column))
    selections = view.extraSelections()
    assert sorted((each.cursor.selectionStart(), each.cursor.selectedText()) for each in selections) == marked


def test_escape_then_tab_leaves_the_editor(editor):
    view = editor.open()
    editor.press(Key.Key_Escape)
    editor.press(Key.Key_Tab)
    assert not view.hasFocus()
    assert view.text == SCRIPT
    view.setFocus()
    editor.press(Key.Key_Tab)
    assert view.text == "    " + SCRIPT


def test_find_steps_through_the_matches_and_wraps_around(editor):
    view = editor.open()
    editor.tabs.find_bar.open(editor.view, replacing=False)
    editor.type("DOUBLE")
    assert (editor.tabs.current_line, editor.tabs.find_bar.count.text()) == (2, "1 of 2")
    editor.press(Key.Key_Return)
    assert (editor.tabs.current_line, editor.tabs.find_bar.count.text()) == (9, "2 of 2")
    editor.press(Key.Key_Return)
    editor.press(Key.Key_Return, Modifier.ShiftModifier)
    assert editor.tabs.current_line == 9
    editor.click(editor.tabs.find_bar.case)
    assert editor.tabs.find_bar.count.text() == "No results"
    editor.press(Key.Key_Escape)
    assert view.hasFocus()
    assert editor.tabs.find_bar.isHidden()


@pytest.mark.parametrize(
    ("option", "query", "replacement", "everywhere", "result"),
    [
        (None, "id", r"\n", False, r"🙂 \n job_id id"),
        ("word", "id", "n", True, "🙂 n job_id n"),
        ("regex", r"(\w+)_(\w+)", r"\2_\1", True, "🙂 id id_job id"),
        ("regex", "(", "x", True, "🙂 id job_id id"),
        ("regex", "id", r"\9", True, "🙂 id job_id id"),
    ],
)
def test_replace_applies_the_options_and_is_one_undo_step(
    editor, option, query, replacement, everywhere, result
):
    view = editor.open("🙂 id job_id id")
    editor.tabs.find_bar.open(editor.view, replacing=True)
    if option:
        editor.click(getattr(editor.tabs.find_bar, option))
    editor.type(query)
    editor.press(Key.Key_Tab)
    editor.type(replacement)
    editor.press(Key.Key_Return, Modifier.ControlModifier if everywhere else Modifier.NoModifier)
    assert view.text == result
    editor.view.undo()
    assert view.text == "🙂 id job_id id"


def test_the_outline_lists_hooks_before_other_functions(editor):
    editor.open()
    assert editor.tabs.hooks_in_file() == [("demo_start", 6), ("double", 2)]
    editor.tabs.go_to_line(6)
    editor.type("--")
    assert editor.view.text.split("\n")[5] == "--function demo_start(job)"


def test_backspace_removes_a_whole_indentation_level(editor):
    view = editor.open("do\n  a\n    b")
    editor.tabs.go_to_line(3)
    editor.press(Key.Key_Backspace)
    assert view.text == "do\n  a\n  b"


def test_a_line_moves_with_its_breakpoint(editor):
    view = editor.open("a\nb\nc")
    editor.tabs.toggle_breakpoint()
    for _ in range(3):
        editor.press(Key.Key_Down, Modifier.AltModifier)
    editor.press(Key.Key_Up, Modifier.AltModifier)
    assert (view.text, editor.tabs.current_line) == ("b\na\nc", 2)
    assert list(editor.breakpoints.in_file("demo.lua")) == [2]
