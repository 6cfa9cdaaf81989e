import pytest

from tests.gui.editor.desk import SCRIPT, Key, Modifier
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
def test_highlighting(desk, file, text, word, role):
    desk.open(text, file)
    assert desk.colour(text.count("\n") + 1, word) == getattr(LIGHT, role)


def test_an_opened_comment_reaches_lines_far_below_and_ends_with_undo(desk):
    desk.open("\n" + "return 1\n" * 500)
    desk.type("--[[")
    desk.press(Key.Key_End, Modifier.ControlModifier)
    assert desk.colour(500, "return") == LIGHT.comment
    desk.press(Key.Key_Z, Modifier.ControlModifier)
    desk.press(Key.Key_End, Modifier.ControlModifier)
    assert desk.colour(500, "return") == LIGHT.keyword


def test_colours_follow_the_theme_and_are_no_edit(desk):
    desk.open()
    assert desk.colour(2, "local") == LIGHT.keyword
    current_theme().choose("dark")
    assert desk.colour(2, "local") == DARK.keyword
    assert desk.tabs.unsaved_files == []


@pytest.mark.parametrize("unit", ["\t", "  ", "    "])
def test_typing_indents_as_the_file_does(desk, unit):
    view = desk.open(f"do\n{unit}x()\nend\n")
    desk.press(Key.Key_End, Modifier.ControlModifier)
    desk.type("if a then -- do\nb()\nelse\nc()\nend\n")
    assert view.text.split("\n")[3:] == ["if a then -- do", f"{unit}b()", "else", f"{unit}c()", "end", ""]


def test_tab_indents_a_selection_and_shift_tab_takes_it_back(desk):
    view = desk.open("a\n\nb\nc")
    for _ in range(3):
        desk.press(Key.Key_Down, Modifier.ShiftModifier)
    desk.press(Key.Key_Tab)
    assert view.text == "    a\n\n    b\nc"
    desk.press(Key.Key_Backtab, Modifier.ShiftModifier)
    assert view.text == "a\n\nb\nc"


@pytest.mark.parametrize(("file", "sign"), [("a.lua", "--"), ("a.yaml", "#")])
def test_comments_toggle_and_undo_in_one_step(desk, file, sign):
    view = desk.open("  a\n\n    b", file)
    desk.press(Key.Key_A, Modifier.ControlModifier)
    desk.tabs.toggle_comment()
    commented = f"  {sign} a\n\n  {sign}   b"
    assert view.text == commented
    desk.tabs.toggle_comment()
    assert view.text == "  a\n\n    b"
    desk.press(Key.Key_Z, Modifier.ControlModifier)
    assert view.text == commented


@pytest.mark.parametrize(
    ("text", "line", "column", "marked"),
    [
        ('f(")", (1))', 1, 1, [(1, "("), (10, ")")]),
        ("if a then\n do end\nend", 3, 1, [(0, "if"), (18, "end")]),
        ("f(1", 1, 1, []),
    ],
)
def test_the_partner_of_a_bracket_is_marked(desk, text, line, column, marked):
    view = desk.open(text)
    desk.click(view.viewport(), desk.point(line, column))
    selections = view.extraSelections()
    assert sorted((each.cursor.selectionStart(), each.cursor.selectedText()) for each in selections) == marked


def test_escape_then_tab_leaves_the_editor(desk):
    view = desk.open()
    desk.press(Key.Key_Escape)
    desk.press(Key.Key_Tab)
    assert not view.hasFocus()
    assert view.text == SCRIPT
    view.setFocus()
    desk.press(Key.Key_Tab)
    assert view.text == "    " + SCRIPT


def test_find_walks_the_matches_and_goes_round(desk):
    view = desk.open()
    desk.tabs.find()
    desk.type("DOUBLE")
    assert (desk.tabs.current_line, desk.tabs.find_bar.count.text()) == (2, "1 of 2")
    desk.press(Key.Key_Return)
    assert (desk.tabs.current_line, desk.tabs.find_bar.count.text()) == (9, "2 of 2")
    desk.press(Key.Key_Return)
    desk.press(Key.Key_Return, Modifier.ShiftModifier)
    assert desk.tabs.current_line == 9
    desk.click(desk.tabs.find_bar.case)
    assert desk.tabs.find_bar.count.text() == "No results"
    desk.press(Key.Key_Escape)
    assert view.hasFocus()
    assert desk.tabs.find_bar.isHidden()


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
def test_replace(desk, option, query, replacement, everywhere, result):
    view = desk.open("🙂 id job_id id")
    desk.tabs.replace()
    if option:
        desk.click(getattr(desk.tabs.find_bar, option))
    desk.type(query)
    desk.press(Key.Key_Tab)
    desk.type(replacement)
    desk.press(Key.Key_Return, Modifier.ControlModifier if everywhere else Modifier.NoModifier)
    assert view.text == result
    desk.tabs.undo()
    assert view.text == "🙂 id job_id id"


def test_hooks_come_first_among_the_places_to_go(desk):
    desk.open()
    assert desk.tabs.hooks_in_file() == [("demo_start", 6), ("double", 2)]
    desk.tabs.go_to_line(6)
    desk.type("--")
    assert desk.view.text.split("\n")[5] == "--function demo_start(job)"


def test_backspace_takes_back_a_whole_indent(desk):
    view = desk.open("do\n  a\n    b")
    desk.tabs.go_to_line(3)
    desk.press(Key.Key_Backspace)
    assert view.text == "do\n  a\n  b"


def test_a_line_moves_with_its_breakpoint(desk):
    view = desk.open("a\nb\nc")
    desk.tabs.toggle_breakpoint()
    for _ in range(3):
        desk.press(Key.Key_Down, Modifier.AltModifier)
    desk.press(Key.Key_Up, Modifier.AltModifier)
    assert (view.text, desk.tabs.current_line) == ("b\na\nc", 2)
    assert list(desk.breakpoints.in_file("demo.lua")) == [2]
