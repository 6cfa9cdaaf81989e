"""A progress bar on standard error, if that is a terminal."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

import click

from workbench.util.text import one_line

_REDRAW_INTERVAL_S = 0.1
_TEMPLATE = "\x1b[?7l[%(bar)s]  %(info)s\x1b[?7h"  # Line wrapping is off, so a long label is truncated.
_ERASE_PREVIOUS_LINE = "\x1b[A\x1b[2K"


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int, str], None]]:
    """Yield a function that shows the progress and a label. The bar is erased after the block."""
    if total <= 1 or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda done, label: None
        return
    sys.stdout.flush()
    bar = click.progressbar(
        range(total), show_pos=True, show_eta=False, bar_template=_TEMPLATE, width=30, file=sys.stderr
    )
    redraw_at = 0.0

    def show(done: int, label: str) -> None:
        nonlocal redraw_at
        if monotonic() >= redraw_at:
            redraw_at = monotonic() + _REDRAW_INTERVAL_S
            bar.item_show_func = lambda _: one_line(label)
            bar.pos = done
            bar.render_progress()

    try:
        with bar:
            yield show
    finally:
        click.echo(_ERASE_PREVIOUS_LINE, nl=False, err=True)
