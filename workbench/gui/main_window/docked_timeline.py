"""The timeline panel, connected to the window's debugger."""

from workbench.gui.actions import button_command
from workbench.gui.timeline.panel import TimelinePanel
from workbench.gui.workspace import Workspace


class DockedTimeline(TimelinePanel):
    """The timeline in the main window, where activating a call takes the debugger to it."""

    def __init__(self, workspace: Workspace) -> None:
        recording = workspace.recording
        super().__init__(recording, workspace.selection, run=button_command(workspace.actions.run))
        self.activated.connect(lambda call: workspace.debugger.go_to_call(recording.index.calls[call]))
