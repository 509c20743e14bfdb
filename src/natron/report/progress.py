"""A live progress bar for a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from natron.host import Progress
from natron.report import printable
from natron.util.data import Data


class Bar(Progress):
    """It is drawn on standard error while it is entered, and leaves nothing behind."""

    def __init__(self, hide: Callable[[str], str] = str, label: str = "rendering") -> None:
        self._hide = hide
        columns = (
            progress.SpinnerColumn(),
            progress.BarColumn(bar_width=24),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
        )
        self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task(label, total=None)

    def __enter__(self) -> Bar:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.stop()

    def begin(self, total: int) -> None:
        self._bar.update(self._task, total=total, completed=0)

    def start(self, low: Mapping[str, Data]) -> None:
        self.describe(self._hide(f"{low['state']}.{low['fun']} {low['__id__']}"))

    def describe(self, label: str) -> None:
        self._bar.update(self._task, description=printable(label.partition("\n")[0][:70]))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Take the bar off the screen while something is printed."""
        self._bar.stop()
        yield
        sys.stdout.flush()
        self._bar.start()

    def finish(self, tag: str, outcome: Mapping[str, Data]) -> None:
        self._bar.advance(self._task)
