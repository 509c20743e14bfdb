"""Take a run back. An undo is reported like a state run, and is journalled like one, so it can be undone in turn."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial

from natron.engine.converge import converge
from natron.engine.outcome import outcome
from natron.errors import as_error
from natron.host import Host
from natron.journal.reader import PastRun
from natron.journal.restore import Restoration
from natron.plan import Undo
from natron.plan.result import Outcome, Result

Step = tuple[str, str, Callable[[], Result]]  # a verb, what it is about, and the doing


def undo(host: Host, run: PastRun, restoration: Restoration, *, dry_run: bool) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    host.secrets.read_secret = host.secrets.read_pillar = False
    for verb, name, act in _steps(host, run, restoration, dry_run):
        started = time.time()
        try:
            result = act()
        except Exception as exception:
            result = Result.failure(as_error(exception))
        tag = f"undo_|-{name}_|-{name}_|-{verb}"
        outcomes[tag] = outcome(
            host, {"name": name, "__id__": name, "__sls__": ""}, result, len(outcomes), started, dry_run=dry_run
        )
        host.executor.finish(tag, outcomes[tag])
    return outcomes


def _steps(host: Host, run: PastRun, restoration: Restoration, dry_run: bool) -> Iterator[Step]:
    def converging(reversal: Undo) -> Step:
        module, _, function = reversal.state.partition(".")
        low = {**(reversal.arguments or {}), "name": reversal.name, "state": module, "fun": function}
        return (
            function,
            reversal.name,
            lambda: host.states[reversal.state].run(low, dry_run=dry_run, triggered=reversal.triggered),
        )

    # A service is stopped while its files are still there, and started once the old ones are back.
    reversals = [Undo(*fields) for fields in reversed(run.reversals.values())]
    yield from (converging(reversal) for reversal in reversals if reversal.before_files)
    for path, change in restoration.changes():
        yield change.summary.partition(" ")[0], path, partial(converge, host, iter([change]), dry_run=dry_run)
    yield from (converging(reversal) for reversal in reversals if not reversal.before_files)
    for what in (*run.irreversible, *restoration.left):
        yield "leave", what, partial(Result, dry_run, "This cannot be undone", extra={"irreversible": True})
