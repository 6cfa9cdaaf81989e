"""The interface through which a scenario's steps act on a cluster, which may be simulated or real."""

from typing import Protocol

from workbench.project.scenario import scenario as steps


class Backend(Protocol):
    """A cluster that can perform each kind of action step. Each method returns when its step is over."""

    def run_command(self, step: steps.CommandStep) -> None: ...

    def sleep(self, step: steps.SleepStep) -> None: ...

    def wait_for_job(self, step: steps.UntilStep) -> None: ...

    def wait_until_idle(self, step: steps.UntilIdleStep) -> None: ...

    def restart_controller(self, *, crash: bool) -> None: ...

    def copy_file(self, step: steps.CopyStep) -> None: ...

    def fail_node(self, step: steps.FailNodeStep) -> None: ...


def perform_step(backend: Backend, step: steps.ActionStep) -> None:
    match step:
        case steps.CommandStep():
            backend.run_command(step)
        case steps.SleepStep():
            backend.sleep(step)
        case steps.UntilStep():
            backend.wait_for_job(step)
        case steps.UntilIdleStep():
            backend.wait_until_idle(step)
        case steps.RestartStep() | steps.CrashStep():
            backend.restart_controller(crash=isinstance(step, steps.CrashStep))
        case steps.CopyStep():
            backend.copy_file(step)
        case steps.FailNodeStep():
            backend.fail_node(step)
