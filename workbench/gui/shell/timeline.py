"""Joins the timeline, which knows only a recording, to the debugger."""

from workbench.gui.shell.timeline_room import TimelineRoom
from workbench.gui.timeline.panel import TimelinePanel
from workbench.gui.workspace import Workspace


def timeline_panel(workspace: Workspace) -> TimelinePanel:
    panel = TimelinePanel(workspace.recording, workspace.selection, workspace.command("run"))
    panel.activated.connect(lambda call: workspace.debugger.go_to_call(workspace.recording.index.calls[call]))
    TimelineRoom(workspace, panel)
    return panel
