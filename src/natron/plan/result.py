"""What the engine needs from a state, ours or the tree's own, and what it gets back."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from natron.errors import Error
from natron.util.data import Data

Low = dict[str, Data]  # Salt's low data: one state's arguments, with __id__, __sls__, __env__, state, fun and name
Outcome = dict[str, Data]  # Salt's mapping for a state that has run: result, changes, comment, duration...

SET_BY_ENGINE = ("triggered", "dry_run")  # a state may take these, and a tree cannot give them


class Result(NamedTuple):
    result: bool | None  # None: a dry run found something to do
    comment: str = ""
    changes: Mapping[str, Data] = {}
    error: Error | None = None  # the engine adds it to the comment, with its file and line
    extra: Mapping[str, Data] = {}  # more keys for the outcome, such as `warnings`

    @classmethod
    def failure(cls, error: Error) -> Result:
        return cls(False, changes=error.report or {}, error=error)


class State(Protocol):
    """A state function, bound to its host. Its methods may raise Error."""

    checks_itself: bool  # it takes over `check_cmd`

    def problems(self, low: Low) -> list[Error]:
        """Return what is wrong with the arguments, as far as that can be told before the run."""

    def run(self, low: Low, *, dry_run: bool, triggered: bool = False) -> Result:
        """Bring the state about. `triggered`: a watched state has changed."""

    def react(self, low: Low, *, dry_run: bool) -> Result:
        """Do only what a change to a watched state calls for. `listen` ends here."""

    def aggregate(self, low: Low, ready: Sequence[Low], lows: Sequence[Low], outcomes: Mapping[str, Outcome]) -> Low:
        """Return `low` with other states' work merged in. Of all the `lows`, those in `ready` may run now."""


def new_jid(now: float) -> str:
    """Return a job ID in Salt's form: the time in UTC, to the microsecond."""
    return f"{time.strftime('%Y%m%d%H%M%S', time.gmtime(now))}{int(now % 1 * 1e6):06}"
