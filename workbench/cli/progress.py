"""A progress bar on standard error, where that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic

from workbench.reports.values import one_line

_REDRAW_S = 0.1


class ProgressBar:
    """It is up only while a piece of work runs, so that results can be printed in between."""

    def __init__(self, total: int) -> None:
        self._bar = None
        if total > 1 and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console
            from rich.table import Column

            rest = Column(ratio=1, no_wrap=True)
            self._bar = progress.Progress(
                progress.BarColumn(30),
                progress.MofNCompleteColumn(),
                progress.TextColumn("{task.description}", markup=False, table_column=rest),
                console=Console(stderr=True),
                auto_refresh=False,  # No thread: the engine is forked from this process.
                transient=True,
                expand=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("", total=total)

    @contextmanager
    def working_on(self, name: str) -> Iterator[None]:
        if self._bar is None:
            yield
            return
        sys.stdout.flush()
        self._bar.update(self._task, description=one_line(name))
        with self._bar:
            yield
        self._bar.advance(self._task)

    @contextmanager
    def counting(self) -> Iterator[Callable[[int, str], None]]:
        """For one long piece of work, which says how much is done and may add a remark."""
        due = 0.0

        def show(done: int, remark: str) -> None:
            nonlocal due
            if self._bar and monotonic() >= due:
                due = monotonic() + _REDRAW_S
                self._bar.update(self._task, completed=done, description=remark, refresh=True)

        with self._bar or nullcontext():
            yield show
