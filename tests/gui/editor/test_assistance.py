import pytest

from tests.gui.editor.editor_driver import Key, Modifier, shown_tooltip, tooltip_at
from tests.gui.window_driver import TIMEOUT_MS
from workbench.gui.editor.completions import CompletionList


def visible_completions(view):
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
def test_tab_inserts_the_completion(editor, line, typed, result):
    view = editor.open()
    editor.tabs.go_to_line(line)
    editor.press(Key.Key_End)
    editor.type("\n" + typed)
    editor.press(Key.Key_Tab)
    assert view.text.split("\n")[line].strip() == result
    assert visible_completions(view) == []


def test_the_completion_list_is_operated_with_keys_and_stays_closed_in_comments(editor):
    view = editor.open()
    editor.tabs.go_to_line(8)
    editor.type("job.")
    assert visible_completions(view) == ["job_id", "user_name"]
    editor.press(Key.Key_Escape)
    assert visible_completions(view) == []
    editor.press(Key.Key_Space, Modifier.ControlModifier)
    editor.press(Key.Key_Down)
    editor.type("\n -- job.")
    assert view.text.split("\n")[7].startswith("    job.user_name -- job.")
    assert visible_completions(view) == []


def test_on_macos_the_completion_list_opens_with_the_control_key(editor, monkeypatch):
    view = editor.open()
    editor.tabs.go_to_line(8)
    editor.type("job.")
    editor.press(Key.Key_Escape)
    monkeypatch.setattr("sys.platform", "darwin")
    editor.press(Key.Key_Space, Modifier.MetaModifier)  # This is Qt's name for the Control key on macOS.
    assert visible_completions(view) == ["job_id", "user_name"]


def test_hover_shows_the_declaration_and_then_the_paused_value(editor):
    view = editor.open()
    asked = []
    editor.tabs.evaluate_hover = lambda expression, answer: asked.append((expression, answer))
    assert tooltip_at(view.viewport(), editor.point(7, 21)) == "job.job_id: integer\nIts number."
    [(expression, answer)] = asked
    assert expression == "job.job_id"
    answer("<i>3</i>")
    assert shown_tooltip() == "job.job_id = <i>3</i>\n\njob.job_id: integer\nIts number."
    tooltip_at(view.viewport(), editor.point(7, 6))
    tooltip_at(view.viewport(), editor.point(1, 6))
    assert len(asked) == 1


def test_lint_results_update_while_typing(editor):
    view = editor.open()

    def lint_results():
        return [(problem.rule, problem.line) for problem in editor.tabs.lint_problems]

    editor.tabs.go_to_line(7)
    editor.type("print(job.username) ")
    editor.qtbot.waitUntil(lambda: lint_results() == [("unknown-name", 7)], timeout=TIMEOUT_MS)
    assert "user_name" in tooltip_at(view.viewport(), editor.point(7, 2))
    editor.type("= ")
    editor.qtbot.waitUntil(lambda: lint_results() == [("lua-error", 7)], timeout=TIMEOUT_MS)
    editor.open("steps:\n  - slep: 1\n", "a.scenario.yaml")
    editor.qtbot.waitUntil(lambda: ("bad-input", 2) in lint_results(), timeout=TIMEOUT_MS)


@pytest.mark.parametrize(
    ("file", "start", "pieces", "result"),
    [
        (
            "a.scenario.yaml",
            "steps:\n",
            ["  - expect_c", "{ho", "demo"],
            "  - expect_call: {hook: demo_start",
        ),
        ("resources.yaml", "", ["- plug", "{ty", "hres/"], "- plugin: {type: hres/lua"),
        ("slurm.conf", "", ["partitionn", "a maxt", "u"], "PartitionName=a MaxTime=UNLIMITED"),
    ],
)
def test_keys_and_values_are_completed_in_configuration_files(editor, file, start, pieces, result):
    view = editor.open(start, file)
    editor.press(Key.Key_End, Modifier.ControlModifier)
    for piece in pieces:
        editor.type(piece)
        editor.press(Key.Key_Tab)
    assert view.text == start + result


def test_hover_describes_a_key_of_a_configuration_file(editor):
    view = editor.open("steps:\n  - until: {job: 1, within: 5}\n", "a.scenario.yaml")
    assert "after which the step fails" in tooltip_at(view.viewport(), editor.point(2, 22))
    view = editor.open("NodeName=n1 RealMemory=5\n", "slurm.conf")
    assert tooltip_at(view.viewport(), editor.point(1, 15)) == "RealMemory\nThe memory of each node in MiB."
