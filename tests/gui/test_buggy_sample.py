"""Each bug of the buggy sample can be found from the window alone."""

RULES = (
    "result-ignored non-numeric-return unknown-name state-not-shared shell-injection payload-dropped "
    "controller-stall env-misuse"
)


def test_a_run_shows_eight_bugs_and_cancelling_a_job_shows_the_ninth(open_window, copy_sample):
    user = open_window(copy_sample("find-the-bugs"))
    user.press("F5")
    assert user.dock("problems").is_in_front
    assert {row.split()[0] for row in user.rows("problems")} == set(RULES.split())

    user.click_row("problems", "state-not-shared")
    assert user.editor.current_line == user.line_of('server or "localhost"')
    assert "do not share variables" in user.panel("problems").detail.message.text()
    user.click_button("Debug this call")
    user.press("F10", "F10")
    assert 'from "localhost"' in user.rows("variables")

    user.press("Ctrl+Shift+F5")
    user.run_to_hook("async_prerun")
    user.command("Cancel a job", "job 1")
    user.press("F5")
    user.click_row("problems", "unbalanced")
    assert user.editor.current_line == user.line_of("checked out")
