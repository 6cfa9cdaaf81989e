import pytest

from tests.gui.editor.desk import Key, Modifier, shown_tooltip, tooltip_at
from tests.gui.user import PATIENCE_MS
from workbench.gui.editor.completions import CompletionList


def offered(view):
    popup = view.findChild(CompletionList)
    return [field.name for field in popup.fields] if popup.isVisible() else []


@pytest.mark.parametrize(
    ("line", "typed", "result"),
    [
        (7, "job.us", "job.user_name"),
        (7, "slurm.succ", "slurm.SUCCESS"),
        (5, "function de", "function demo_start(job)"),
    ],
)
def test_completion(desk, line, typed, result):
    view = desk.open()
    desk.tabs.go_to_line(line)
    desk.press(Key.Key_End)
    desk.type("\n" + typed)
    desk.press(Key.Key_Tab)
    assert view.text.split("\n")[line].strip() == result
    assert offered(view) == []


def test_the_list_narrows_is_walked_and_gives_way(desk):
    view = desk.open()
    desk.tabs.go_to_line(8)
    desk.type("job.")
    assert offered(view) == ["job_id", "user_name"]
    desk.press(Key.Key_Escape)
    assert offered(view) == []
    desk.press(Key.Key_Space, Modifier.ControlModifier)
    desk.press(Key.Key_Down)
    desk.type("\n -- job.")
    assert view.text.split("\n")[7].startswith("    job.user_name -- job.")
    assert offered(view) == []


def test_hover_gives_the_declaration_and_then_the_paused_value(desk):
    view = desk.open()
    asked = []
    desk.tabs.evaluate_hover = lambda expression, answer: asked.append((expression, answer))
    assert tooltip_at(view.viewport(), desk.point(7, 21)) == "job.job_id: integer\nIts number."
    [(expression, answer)] = asked
    assert expression == "job.job_id"
    answer("<i>3</i>")
    assert shown_tooltip() == "job.job_id = <i>3</i>\n\njob.job_id: integer\nIts number."
    tooltip_at(view.viewport(), desk.point(7, 6))
    tooltip_at(view.viewport(), desk.point(1, 6))
    assert len(asked) == 1


def test_lint_follows_the_typing(desk):
    view = desk.open()

    def found():
        return [(problem.rule, problem.line) for problem in desk.tabs.lint_problems]

    desk.tabs.go_to_line(7)
    desk.type("print(job.username) ")
    desk.qtbot.waitUntil(lambda: found() == [("unknown-name", 7)], timeout=PATIENCE_MS)
    assert "user_name" in tooltip_at(view.viewport(), desk.point(7, 2))
    desk.type("= ")
    desk.qtbot.waitUntil(lambda: found() == [("lua-error", 7)], timeout=PATIENCE_MS)
    desk.open("steps:\n  - slep: 1\n", "a.scenario.yaml")
    desk.qtbot.waitUntil(lambda: ("bad-input", 2) in found(), timeout=PATIENCE_MS)
