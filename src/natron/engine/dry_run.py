"""The dry run of a state that is not ours, and so may ignore that it is one."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from natron.host import Host, read_only
from natron.host.overlay import Overlay
from natron.plan import Change, Plan, Report
from natron.plan.result import Result
from natron.util.folders import private


class Stopped(BaseException):
    """Not an Exception, so that a state does not take it for a failure that it can work around."""


def is_plan(host: Host) -> bool:
    return isinstance(host.files, Overlay)


def predict(host: Host, call: Callable[[], Result], *, knows_test_mode: bool) -> Result:
    """Return what the state says, or else that it is unknown, if it had to be kept from a change.

    Outside a plan, a state that knows of test mode may run programs. It has to ask somehow, and a `prereq` on a state
    that is always unknown would fire in every run.
    """
    with _kept_from_writing(host, may_ask=knows_test_mode and not is_plan(host)) as refused:
        result = call()
    if refused:
        comment = f"Would run. A dry run cannot tell more, since the state tried to {refused[0]} and was stopped"
        return Result(None, comment, extra={"unknown": f"what it does, since it tried to {refused[0]}"})
    return result._replace(result=None) if is_plan(host) and result.result and result.changes else result


def confined(host: Host, plan: Plan) -> Plan:
    """Read a plug-in's plan, and keep its actions to the files in memory."""
    for step in list(plan):
        yield step._replace(action=partial(_in_memory, host, step)) if isinstance(step, Change) else step


def _in_memory(host: Host, change: Change) -> Report | None:
    report = None
    with read_only.trusted(), _kept_from_writing(host, may_ask=False, in_memory=True) as refused:
        report = change.action()
    if refused:
        host.executor.leaving_files()
    return report


@contextmanager
def _kept_from_writing(host: Host, *, may_ask: bool, in_memory: bool = False) -> Iterator[list[str]]:
    """Yield what has been refused. Caches, the log and temporary files stay writable."""
    with read_only.trusted():
        scratch = tempfile.TemporaryDirectory(prefix="dry-run-", dir=private(host.folders.cache))
    writable = [host.folders.cache, *filter(None, [host.options.log_file])]
    rules = read_only.ReadOnly(Stopped, writable=writable, may_ask=may_ask, may_resolve=True, in_memory=in_memory)
    usual, tempfile.tempdir = tempfile.tempdir, os.path.abspath(scratch.name)
    try:
        with rules.enforced():
            yield rules.refused
    except (Stopped, Exception, SystemExit):
        if not rules.refused:
            raise
    finally:
        tempfile.tempdir = usual
        with read_only.trusted():
            scratch.cleanup()
