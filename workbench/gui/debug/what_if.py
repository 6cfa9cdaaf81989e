"""The commands of the What if menu. Each change is recorded in the journal, so a trace can replay it."""

from collections.abc import Callable
from functools import partial

from workbench.gui.widgets.quick_pick import PickItem
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.slurm.codes import codes_by_name
from workbench.slurm.states import UNFINISHED_STATES
from workbench.trace import journal
from workbench.trace.records import CallRecord

_SLOWDOWNS_S = (1, 5, 30, 120, 600)
_MAX_SLOWDOWN_S = 1e7


def target_call(workspace: Workspace) -> CallRecord | None:
    """Return the unfinished call that a forced result or a delay applies to, if there is one.

    That is the call at the history cursor, or else the call of the selected frame.
    """
    recording = workspace.recording
    call = workspace.debugger.call_at_cursor or recording.index.calls.get(workspace.session.frame_call or 0)
    return call if call and call.outcome_at(recording.upto) is None else None


def force_result(workspace: Workspace) -> None:
    call = target_call(workspace)
    assert call

    def choice(results: str, detail: str = "") -> PickItem:
        return PickItem(
            results, partial(workspace.debugger.perform_action, journal.ForceResult(call.id, results)), detail
        )

    release = workspace.recording.index.header.setup.release
    codes = [
        choice(f"slurm.{name}", str(code))
        for name, code in codes_by_name(release).items()
        if name.startswith("ESLURM_") and release.has_name("slurm", name)
    ]
    common = [choice("slurm.ERROR", "-1"), choice("slurm.SUCCESS", "0"), choice("nil"), choice("false")]
    prompt = f'Return values for {call.started.hook}, such as slurm.SUCCESS, "text"'
    workspace.quick_pick(prompt).show_items([*common, *codes], lambda text: choice(text, "Lua expressions"))


def slow_call(workspace: Workspace) -> None:
    call = target_call(workspace)
    assert call

    def choice(seconds: float) -> PickItem:
        slow = journal.SlowCall(call.id, round(seconds * 1e6))
        return PickItem(values.duration(slow.extra_us), partial(workspace.debugger.perform_action, slow))

    def parse_typed(text: str) -> PickItem | None:
        try:
            seconds = float(text.removesuffix("s"))
        except ValueError:
            return None
        return choice(seconds) if 0 < seconds <= _MAX_SLOWDOWN_S else None

    prompt = f"Simulated seconds to add to {call.started.hook}"
    workspace.quick_pick(prompt).show_items([choice(seconds) for seconds in _SLOWDOWNS_S], parse_typed)


def _ask_for_job(workspace: Workspace, prompt: str, command: str) -> None:
    recording = workspace.recording

    def run(job: int) -> Callable[[], None]:
        return partial(workspace.debugger.perform_action, journal.RunCommand(f"{command} {job}", "root"))

    jobs = [latest for job in recording.index.jobs.values() if (latest := job.history.at(recording.upto))]
    jobs.sort(
        key=lambda latest: (
            latest.job != workspace.selection.picked.job,
            latest.state not in UNFINISHED_STATES,
        )
    )
    workspace.quick_pick(prompt).show_items(
        [PickItem(f"job {latest.job}", run(latest.job), describe.job_state(latest)) for latest in jobs]
    )


def cancel_job(workspace: Workspace) -> None:
    _ask_for_job(workspace, "Select the job to cancel", "scancel")


def requeue_job(workspace: Workspace) -> None:
    _ask_for_job(workspace, "Select the job to requeue", "scontrol requeue")


def fail_node(workspace: Workspace) -> None:
    call = workspace.selected_call()
    nodes = sorted(workspace.recording.index.nodes, key=lambda node: not call or node != call.started.host)
    choices = [
        PickItem(node, partial(workspace.debugger.perform_action, journal.FailNode(node))) for node in nodes
    ]
    workspace.quick_pick("Select the node to fail").show_items(choices)


def hold_or_release(workspace: Workspace) -> None:
    session = workspace.session
    threads = sorted(
        session.halt.threads if session.halt else (),
        key=lambda thread: (thread.name != session.thread_name, not thread.held),
    )
    choices = [
        PickItem(
            f"{'Release' if thread.held else 'Hold'} {thread.name}",
            partial(workspace.debugger.perform_action, journal.HoldThread(thread.name, not thread.held)),
        )
        for thread in threads
    ]
    workspace.quick_pick("Select a thread. A held thread stays paused while the others run.").show_items(
        choices
    )
