"""Runs a task's batch script or command in the simulation. No program is executed."""

import re
from posixpath import basename

from msgspec import Struct
from msgspec.structs import replace

from workbench.cluster.model.step import Step, Task
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.process import Process
from workbench.host.shell.job_shell import JobShell
from workbench.sim import MILLISECOND, Sim, Waits
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.slurm.times import format_timestamp

_INTERPRETER = re.compile(r"(?:#!)?[ \t]*([^ \t]*)[ \t]*(-?)")
_SHEBANG = re.compile(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S.*)")
_MAX_SHEBANG_BYTES = 256  # How much of a script Linux reads to find its interpreter.


class _RunningTask(Struct):
    """Connects a job's shell to the cluster. It implements `JobTask`."""

    controller: Controller
    task: Task
    process: Process

    @property
    def killed(self) -> bool:
        return self.task.node in self.task.step.fatal_signals

    def sleep(self, duration_us: int) -> None:
        self.controller.sim.run_waits(sleep_in_task(self.controller.sim, self.task, duration_us))

    def srun(self, words: list[str], env: dict[str, str]) -> int:
        result = self.controller.shell.programs["srun"](replace(self.process, env=env), words, b"")
        if result.stdout and self.has_visible_output:
            self.print_line(result.stdout.decode(errors="replace").removesuffix("\n"))
        return result.status

    @property
    def host(self) -> str:
        return self.task.node

    @property
    def sh_is_bash(self) -> bool:
        return self.controller.shell.machines.settings.sh == "bash"

    @property
    def has_visible_output(self) -> bool:
        step = self.task.step
        return step.request.prints_output and step.allocation.job.request.script is None

    def print_line(self, text: str) -> None:
        step = self.task.step
        width = len(str(sum(map(len, step.tasks.values())) - 1)) if step.request.labels_output else 0
        label = f"{self.task.global_id:{width}}: " if width else ""
        if self.process.stdout:
            self.process.stdout("".join(f"{label}{line}\n" for line in text.split("\n")))

    def not_modelled(self, message: str, fix: str) -> None:
        self.controller.report_not_modelled(message, fix)


def sleep_in_task(sim: Sim, task: Task, duration_us: int) -> Waits[None]:
    """Sleep until the time is up or the task is killed. Time spent suspended does not count."""
    step, node = task.step, task.node
    while duration_us > 0 and node not in step.fatal_signals:
        yield from step.changed.waits_until(
            lambda: not step.suspended or node in step.fatal_signals, key=node
        )
        start_us = sim.now_us
        yield from step.changed.waits_until(
            lambda: step.suspended or node in step.fatal_signals, duration_us, node
        )
        duration_us -= sim.now_us - start_us


def fails_without_path(controller: Controller, step: Step, process: Process) -> bool:
    """Report a program that a task cannot find because it has no PATH, as with `srun --export=NONE`."""
    if step.client is None or "PATH" in process.env or "/" in step.request.argv[0]:
        return False
    if step.client.stderr:
        time = f"{format_timestamp(controller.now)}.{controller.sim.now_us // MILLISECOND % 1000:03}"
        step.client.stderr(f"[{time}] error: execve(): {step.request.argv[0]}: No such file or directory\n")
    return True


def run_task_command(controller: Controller, words: list[str], task: Task, process: Process) -> int:
    shell = JobShell.start(_RunningTask(controller, task, process), process.env)
    return shell.run_program(words, process.env).code


def run_batch_script(controller: Controller, script: str, task: Task, process: Process) -> int:
    first_line = script.partition("\n")[0]
    if "\r" in first_line:
        return _status_for_cr_in_shebang(first_line)
    shell = JobShell.start(_RunningTask(controller, task, process), process.env)
    shebang = _SHEBANG.match(first_line)
    interpreter, *args = shebang[1].split() if shebang else ["sh"]
    if not interpreter.endswith("sh"):
        return shell.run_program([interpreter], process.env).code
    # This applies options as in `#!/bin/bash -e`. Those that `set` does not have, such as -l, are ignored.
    shell.set_options(args)
    return shell.run_script(script.replace("\r\n", "\n"), basename(interpreter))


def _status_for_cr_in_shebang(line: str) -> int:
    """Return the exit status of a script whose `#!` line contains a CR, which Linux treats as text."""
    match = _INTERPRETER.match(line)
    assert match
    if match.end(1) >= _MAX_SHEBANG_BYTES:
        return ERROR_NUMBERS["ENOEXEC"]  # slurmstepd exits with the error of its execve().
    if "\r" in match[1]:
        return ERROR_NUMBERS["ENOENT"]
    return 2 if match[2] else 127  # The interpreter reports an invalid option or a missing file.
