"""The Submit job dialog."""

import shlex

from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox

from workbench.gui.command_input import batch_scripts, requestable_resources, user_chooser
from workbench.gui.dialogs.form import Form
from workbench.gui.theme import mono_font
from workbench.gui.workspace import Workspace
from workbench.trace.journal import RunCommand


def _count_box() -> QSpinBox:
    box = QSpinBox(minimum=0, maximum=1_000_000)
    box.setSpecialValueText("From the script, or the default")
    return box


class SubmitForm(Form):
    """The dialog that builds an sbatch command and runs it in the console."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Submit job", "Submit")
        self.script, self.user = QComboBox(), user_chooser()
        for script in batch_scripts(workspace.project.files):
            self.script.addItem(script, script)
        self.script.addItem("No script (sleep for 60 seconds)", None)
        self.resources = QComboBox(editable=True)
        self.resources.addItems(
            [*(f"{name}:1" for name in requestable_resources(workspace.recording.index)), ""]
        )
        self.nodes, self.tasks = _count_box(), _count_box()
        self.partition = QLineEdit(placeholderText="Default")
        self.time = QLineEdit(placeholderText="Minutes, or h:mm:ss")
        self.more = QLineEdit(placeholderText="--no-requeue --account=physics")
        self.line = QLineEdit(readOnly=True)
        self.line.setFont(mono_font())
        self.add_field("&Script", self.script)
        self.add_field("&User", self.user)
        self.add_field("&Resources", self.resources, "NAME:COUNT, or NAME:COUNT[KEY=VALUE]")
        self.add_field("&Nodes", self.nodes)
        self.add_field("&Tasks", self.tasks)
        self.add_field("&Partition", self.partition)
        self.add_field("Time &limit", self.time)
        self.add_field("&More options", self.more)
        self.add_field("Command", self.line)
        chosen = (self.script.currentTextChanged, self.resources.currentTextChanged)
        typed = (
            field.textChanged for field in (self.nodes, self.tasks, self.partition, self.time, self.more)
        )
        for signal in (*chosen, *typed):
            signal.connect(self._build_line)
        self._build_line()

    def _build_line(self) -> None:
        options = {
            "resources": self.resources.currentText().strip(),
            "nodes": self.nodes.value(),
            "ntasks": self.tasks.value(),
            "partition": self.partition.text().strip(),
            "time": self.time.text().strip(),
        }
        script = self.script.currentData()
        words = [
            "sbatch",
            *(f"--{name}={shlex.quote(str(value))}" for name, value in options.items() if value),
            self.more.text().strip(),
            "--wrap='sleep 60'" if script is None else shlex.quote(script),
        ]
        self.line.setText(" ".join(filter(None, words)))

    def submit(self) -> None:
        workspace = self.workspace
        workspace.preferences.history("console").append(self.line.text())
        workspace.debugger.perform_action(
            RunCommand(self.line.text(), self.user.currentText().strip()), pause_after=True
        )
        workspace.actions.show_console.trigger()
        self.accept()
