"""Where changes take place. The journal and a plan are executors that watch them, or only pretend."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from natron.plan import Change, Missing, Report
from natron.util.data import Data


class Executor:
    def perform(self, change: Change) -> Report | None:
        return change.action()

    def foresee(self, change: Change) -> Report:
        """Return what a dry run says of a change."""
        return change.expected

    def assume(self, missing: Missing) -> None:
        """A dry run goes on as if this were there."""

    def leaving_files(self) -> None:
        """Something other than `host.files` is about to act: a program, most often."""

    @contextmanager
    def touching(self, *paths: str, contents: bool) -> Iterator[None]:
        """A program may write to these paths meanwhile. `contents`: a file there may lose them."""
        yield

    def finish(self, tag: str, outcome: Mapping[str, Data]) -> None:
        """A state has had its turn."""
