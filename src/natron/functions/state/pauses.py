"""Pause, resume or end the state run of a job on a minion."""

from __future__ import annotations

from natron.engine.pauses import NEXT, orders
from natron.host import Host
from natron.util.data import Data


def pause(host: Host, jid: str, state_id: str = NEXT, duration: float | None = None) -> None:
    """Have a job wait before a state, or else before its next one, for so many seconds or until `state.resume`.

    Example: 20260101120000000000 nginx duration=60
    """
    with orders(host).editing() as by_job:
        by_job.setdefault(jid, {})[state_id] = {} if duration is None else {"duration": duration}


def soft_kill(host: Host, jid: str, state_id: str = NEXT) -> None:
    """Have a job end before a state, or else before its next one. That state is reported as failed.

    Example: 20260101120000000000 nginx
    """
    with orders(host).editing() as by_job:
        by_job.setdefault(jid, {})[state_id] = {"kill": True}


def resume(host: Host, jid: str, state_id: str = NEXT) -> None:
    """Take back a pause or a soft kill.

    Example: 20260101120000000000 nginx
    """
    with orders(host).editing() as by_job:
        by_job.get(jid, {}).pop(state_id, None)
        if not by_job.get(jid):
            by_job.pop(jid, None)


def get_pauses(host: Host, jid: str | None = None) -> dict[str, Data]:
    """Return the pauses and soft kills of all jobs or of one, by job and state ID."""
    return {each: given for each, given in orders(host).read().items() if given and jid in (None, each)}
