"""The runs that changed this host, and how to take one back."""

from __future__ import annotations

import time
from contextlib import suppress
from itertools import islice

from natron.engine.apply import FAILED, REFUSED, take_back
from natron.engine.lock import exclusive
from natron.errors import Error
from natron.host import Host
from natron.journal.reader import PastRun, find_run, past_runs
from natron.util.data import Data

__all__ = ["list_", "show", "undo"]


def list_(host: Host, count: int = 20) -> list[dict[str, Data]]:
    """Return the latest runs that changed something, latest first."""
    return [_summary(run) for run in islice(past_runs(host), count)]


def show(host: Host, run: str | None = None) -> dict[str, Data]:
    """Return a run with the states and paths that it changed, and what of it cannot be undone.

    run: Its ID, or the end of it. By default, the run that `history.undo` would take back.
    """
    found = find_run(host, run)
    states = [tag.split("_|-")[1] for tag in found.changed]
    paths, irreversible = sorted(found.before), list(found.irreversible)
    return {**_summary(found), "states": states, "paths": paths, "irreversible": irreversible}


def undo(host: Host, run: str | None = None, confirm: bool = False, force: bool = False, queue: bool = False) -> Data:
    """Show how a run's files and services would be put back as they were, or with `confirm` do it.

    run: Its ID, or the end of it; on a minion, the job's ID. By default, the latest that has not been undone.
    force: Also overwrite what someone has changed since.
    queue: Wait for a run in progress.
    Example: confirm=True
    """
    with suppress(Error):
        _ = host.pillar  # for its secrets; a broken one may be the very reason for the undo
    try:
        with exclusive(host, queue=queue):
            outcomes = take_back(host, find_run(host, run), dry_run=not confirm, force=force)
    except Error as error:
        host.retcode = REFUSED
        return [each.describe() for each in error.each()]
    host.retcode = FAILED if any(outcome["result"] is False for outcome in outcomes.values()) else 0
    return host.secrets.hide_within(outcomes)


def _summary(run: PastRun) -> dict[str, Data]:
    started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(run.started))
    return {"run": run.id, "started": started, "what": run.what, "outcome": run.outcome, "changed": len(run.changed)}
