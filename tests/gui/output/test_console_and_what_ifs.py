"""The console, what-ifs and edits during a run, and saving them as a scenario."""

import pytest

from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.plugins import KINDS
from workbench.reports import describe
from workbench.trace.events import ExpectationChecked, JobChanged
from workbench.trace.file import write_trace


def test_console_completes_remembers_and_works_after_the_end(user):
    user.press("F5", "Ctrl+8")
    prompt = user.panel("console").prompt
    user.type("sba\tan\t")
    assert prompt.text() == "sbatch anneal.sh "
    user.press("Return")
    assert "alice$ sbatch anneal.sh\nSubmitted batch job 6" in user.console("squeue")
    user.press("Up", "Up")
    assert prompt.text() == "sbatch anneal.sh"

    user.fill(prompt, "scontrol show \t")
    user.type("no")
    user.press("Return")
    assert prompt.text() == "scontrol show nodes "
    user.fill(prompt, "<b>nonsense</b>")
    user.press("Return")
    assert "<b>nonsense</b>: not found" in user.panel("console").output.toPlainText()


def test_the_submit_form_builds_the_sbatch_command(user):
    user.press("F5")
    user.click_button("Submit job")
    form = user.form()
    user.fill(form.time, "5")
    assert form.line.text() == "sbatch --resources=qpu:1 --time=5 anneal.sh"
    user.confirm(form)
    assert any(row.startswith("6 PENDING") for row in user.rows("jobs"))
    user.press("F5")
    assert any(row.startswith("6 COMPLETED") for row in user.rows("jobs"))


@pytest.mark.parametrize(
    ("hook", "what_if", "logged"),
    [
        ("controller_job_prerun", ("Force this hook", "slurm.ERROR"), "JobHeldAdmin"),
        ("node_job_prolog", ("Make this hook slow", "600"), "node n1 drain"),
        ("node_job_prolog", ("Requeue a job", "job 1"), "job 1 requeued"),
        ("node_job_prolog", ("Fail a node", "n2"), "node n2 down"),
        ("node_job_prolog", ("Crash the controller",), "slurmctld on head crashed"),
        ("node_job_prolog", ("Restart the controller",), "slurmctld on head stopped"),
    ],
)
def test_each_what_if_command_changes_the_run(user, hook, what_if, logged):
    user.run_to_hook(hook)
    user.command(*what_if)
    user.press("F5")
    index = user.workspace.recording.index
    assert any(logged in describe.event(event, index) for event in index.events)


def test_one_click_says_why_a_job_is_held(user):
    user.press("F5")
    user.click_row("jobs", "4 PENDING")
    call = user.panel("call")
    assert "job 4 PENDING (JobHeldUser" in call.state_change.text()
    assert call.heading.hook.text() == "hres_node_job_prolog"
    assert (
        user.line_of("function hres_node_job_prolog") < user.editor.current_line
        or "popen" in user.editor.view.textCursor().block().text()
    )
    user.click_tab("Effects", call)
    assert any(row.startswith("qpuctl attach 'r-20'") for row in user.rows(call.effects))


def test_console_commands_are_saved_as_a_scenario_that_passes(user):
    user.run_to_hook("hres_node_job_prolog")
    user.console("scancel 1")
    user.press("F5")
    user.click_button("Save as scenario")
    form = user.form()
    user.fill(form.title, "Cancel in the prolog")
    user.confirm(form)
    assert user.editor.current_file == "cancel-in-the-prolog.scenario.yaml"

    events = simulate(open_path(user.workspace.project.folder / user.editor.current_file)).events
    assert {event.ok for event in events if isinstance(event, ExpectationChecked)} == {True}
    assert [e.state for e in events if isinstance(e, JobChanged) and e.job == 1][-1] == "CANCELLED"


def test_a_save_during_the_run_is_reloaded(user):
    user.press_until("F8", "async_prerun")
    user.press("Ctrl+G")
    user.enter(str(user.line_of("local session = prep.payload")))
    user.press("End")
    user.type(' print("edited")')
    assert "out of date" in user.notices
    user.press("Ctrl+S", "F5")
    user.fill(user.panel("log").filter, "edited")
    user.wait_until_idle()
    assert user.panel("log").lines.rowCount() >= 4


def test_an_unknown_command_gets_its_stub_in_one_click(open_window, copy_sample):
    user = open_window(
        copy_sample(
            "device-reservation", hres=("local kept = {}", 'local kept = {} os.execute("vendorctl up")')
        )
    )
    user.press("F5")
    user.click_row("problems", "vendorctl")
    user.click_button("Add a stub for vendorctl")
    assert "vendorctl" in user.editor.view.textCursor().block().text()
    user.press("F5")
    assert not any("vendorctl" in row for row in user.rows("problems"))


def test_host_files_show_what_a_script_wrote(user):
    user.press("F5")
    user.click_row("files", "/var/spool/slurmctld/qpu.ledger")
    assert user.panel("files").content.toPlainText().count(" wanted\n") == 5
    user.open_row("files", "n1", "All files")
    assert "etc" in user.rows("files")


def test_log_lines_filter_and_lead_to_their_call(user):
    user.press("F5")
    log = user.panel("log")
    user.fill(log.filter, "no such line")
    user.wait_until_idle()
    user.click_button("Clear the filter")
    user.fill(log.filter, "attached to r-18")
    user.wait_until_idle()
    user.click(log.view.viewport(), log.view.visualRect(log.lines.index(0)).center())
    assert user.panel("call").heading.where.text().startswith("n2 · job 2")
    assert user.panel("jobs").tree.current_row.text.startswith("prolog")
    assert log.view.hasFocus()


def test_a_scenario_saved_from_a_standalone_script_comes_with_a_project(open_window, tmp_path):
    script = tmp_path / "site.lua"
    template = next(kind.template for kind in KINDS if kind.declaration.kind == "hres")
    script.write_bytes((template / "hres.lua").read_bytes())
    user = open_window(script)
    user.press("F5")
    user.command("Save as scenario")
    user.confirm(user.form())
    assert user.window.toolbar.selectors.scenario.currentText() == "recorded"
    assert (tmp_path / "site/site.lua").read_bytes() == script.read_bytes()
    user.press("F5")
    assert "all expectations passed" in user.status


def test_the_console_says_where_it_omits_commands(open_window, copy_sample, tmp_path):
    folder = copy_sample("device-reservation")
    scenario = folder / "many.scenario.yaml"
    scenario.write_text("steps:\n" + "  - run: squeue -h\n" * 400 + "  - run: sinfo -h\n")
    write_trace(tmp_path / "many.slwtrace", simulate(open_path(scenario)))
    user = open_window(tmp_path / "many.slwtrace")
    user.click_tab("Console")
    text = user.wait(user.panel("console").output.toPlainText)
    assert (text.startswith("… Some commands are omitted"), "alice$ sinfo -h" in text) == (True, True)


def test_a_missing_stub_is_listed_before_the_failures_that_follow_from_it(open_window, copy_sample):
    edit = ("local kept = {}", 'local kept = {} assert(io.popen("vendorctl up"):read("*l"))')
    user = open_window(copy_sample("device-reservation", hres=edit))
    while user.workspace.session.pause:
        user.press("F5")
    first, *others = user.rows("problems")
    assert first.startswith("not-modelled The command `vendorctl`")
    assert any(row.startswith("expectation") for row in others)


def test_a_pending_job_says_what_it_waits_for(user):
    user.press("F5")
    assert any(row.startswith("4 PENDING held until it is released JobHeldUser") for row in user.rows("jobs"))


def test_a_timeout_says_why_the_call_ran_past_its_deadline(user):
    user.press("F5")
    assert "took 18.6 s, because Slurm checks the deadline only" in user.panel("call").heading.result.text()
    assert "It ran 8.6 s past the deadline" in user.panel("problems").detail.message.text()
