"""What if: changes made to a run by hand. Each goes into the journal, and so into the trace."""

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
_LONGEST_SLOWDOWN_S = 1e7


def target_call(workspace: Workspace) -> CallRecord | None:
    """For a forced result or a delay: the call of the chosen frame, or the one visited in history."""
    recording = workspace.recording
    call = workspace.debugger.call_at_cursor or recording.index.calls.get(workspace.session.frame_call or 0)
    return call if call and call.outcome_at(recording.upto) is None else None


def force_result(workspace: Workspace) -> None:
    call = target_call(workspace)
    assert call

    def choice(results: str, detail: str = "") -> PickItem:
        return PickItem(
            results, partial(workspace.debugger.act, journal.ForceResult(call.id, results)), detail
        )

    codes = [
        choice(f"slurm.{name}", str(code))
        for name, code in codes_by_name().items()
        if name.startswith("ESLURM_")
    ]
    usual = [choice("slurm.ERROR", "-1"), choice("slurm.SUCCESS", "0"), choice("nil"), choice("false")]
    prompt = f'What {call.started.hook} shall return: any Lua expressions, such as slurm.SUCCESS, "text"'
    workspace.quick_pick(prompt).show_items([*usual, *codes], lambda text: choice(text, "as typed"))


def slow_call(workspace: Workspace) -> None:
    call = target_call(workspace)
    assert call

    def choice(seconds: float) -> PickItem:
        slow = journal.SlowCall(call.id, round(seconds * 1e6))
        return PickItem(values.duration(slow.extra_us), partial(workspace.debugger.act, slow))

    def typed(text: str) -> PickItem | None:
        try:
            seconds = float(text.removesuffix("s"))
        except ValueError:
            return None
        return choice(seconds) if 0 < seconds <= _LONGEST_SLOWDOWN_S else None

    prompt = f"How many more cluster seconds {call.started.hook} shall take"
    workspace.quick_pick(prompt).show_items([choice(seconds) for seconds in _SLOWDOWNS_S], typed)


def _ask_for_job(workspace: Workspace, prompt: str, command: str) -> None:
    recording = workspace.recording

    def run(job: int) -> Callable[[], None]:
        return partial(workspace.debugger.act, journal.RunCommand(f"{command} {job}", "root"))

    states = [now for job in recording.index.jobs.values() if (now := job.history.at(recording.upto))]
    states.sort(
        key=lambda now: (now.job != workspace.selection.picked.job, now.state not in UNFINISHED_STATES)
    )
    workspace.quick_pick(prompt).show_items(
        [PickItem(f"job {now.job}", run(now.job), describe.job_state(now)) for now in states]
    )


def cancel_job(workspace: Workspace) -> None:
    _ask_for_job(workspace, "The job to cancel", "scancel")


def requeue_job(workspace: Workspace) -> None:
    _ask_for_job(workspace, "The job to requeue", "scontrol requeue")


def fail_node(workspace: Workspace) -> None:
    call = workspace.selected_call()
    nodes = sorted(workspace.recording.index.nodes, key=lambda node: not call or node != call.started.host)
    choices = [PickItem(node, partial(workspace.debugger.act, journal.FailNode(node))) for node in nodes]
    workspace.quick_pick("The node that shall fail").show_items(choices)


def hold_or_release(workspace: Workspace) -> None:
    session = workspace.session
    threads = sorted(
        session.halt.threads if session.halt else (),
        key=lambda t: (t.name != session.thread_name, not t.held),
    )
    choices = [
        PickItem(
            f"{'Release' if thread.held else 'Hold'} {thread.name}",
            partial(workspace.debugger.act, journal.HoldThread(thread.name, not thread.held)),
        )
        for thread in threads
    ]
    workspace.quick_pick("A held thread stands still while the others run").show_items(choices)
