"""Opens one imported request in the Verdict panel and the debugger."""

from functools import partial

from msgspec import structs

from workbench.gui.impact.job_table import job_details
from workbench.gui.session.tasks import in_thread
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.impact.job_file import SUBMIT_SCRIPT
from workbench.impact.results import JobImpact
from workbench.project.folder import read_folder
from workbench.trace.events import Place
from workbench.util.problems import BadInput
from workbench.worker.protocol import StepMode


def open_request(
    workspace: Workspace, job: JobImpact, new_script: str, use_old: bool = False, motion: StepMode = "run"
) -> None:
    """Start a run that submits the job. With the motion "hook", it pauses at the start of the script."""
    workspace.editor.save_all()
    workspace.session.tasks.start(_open(workspace, job, new_script, use_old, motion))


async def _open(
    workspace: Workspace, job: JobImpact, new_script: str, use_old: bool, motion: StepMode
) -> None:
    from workbench.impact.single_request import setup_for_request  # It loads the simulated commands.

    project, script = workspace.project, SUBMIT_SCRIPT if use_old else new_script
    if not (project.header and (folder := project.folder)):
        return
    site = project.header.setup
    try:
        files, _ = await in_thread(lambda: read_folder(folder))
        site = structs.replace(site, files=files | workspace.unsaved_contents())
        setup = await in_thread(lambda: setup_for_request(site, folder, job, script))
    except BadInput as error:
        workspace.session.request_failed.emit(str(error))
        return
    if folder != project.folder:  # The user has opened another project in the meantime.
        return
    workspace.session.start(setup, motion)
    workspace.actions.show_verdict.trigger()
    places = (change.place for change in job.changes if change.in_old_script == use_old)
    if place := next(filter(None, places), None):
        workspace.editor.reveal(Place(script if place.file == SUBMIT_SCRIPT else place.file, place.line))
    reopen = partial(open_request, workspace, job, new_script)
    workspace.notices.post(
        "done",
        "note",
        job_details(job),
        UiCommand("Debug", lambda: reopen(use_old, "hook")),
        UiCommand(f"Use the {'new' if use_old else 'old'} script", lambda: reopen(not use_old)),
    )
