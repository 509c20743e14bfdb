"""Processes."""

from __future__ import annotations

import os
from contextlib import suppress

from natron.drivers.process_table import others
from natron.drivers.services import wait_until
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Plan, Report

__all__ = ["absent"]

PATIENCE_S = 30


def absent(host: Host, name: str, *, user: str | None = None, signal: str = "TERM") -> Plan:
    """End the processes whose command lines hold this text. It fails if one is still there after 30 seconds.

    Process 1, this process and those that started it are spared.

    signal: Its name or number.
    Example: {name: stale-worker, user: shop}
    """
    if not name.strip():
        raise Error("the name is empty, so it would match every process")
    number = _number(signal)

    def matching() -> set[int]:
        found = (each for each in others(host) if each.pid > 1 and each.cmdline and user in (None, each.username))
        return {each.pid for each in found if name in each.command() or name in each.name}

    def end() -> Report:
        pids = matching()  # again, as an ID may have been given to another since
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        report = {"killed": sorted(pids)} if pids else {}
        if not wait_until(lambda: not pids & matching(), PATIENCE_S):
            raise Error(f"{name} is still running after the signal {signal}", hint="try `signal: KILL`", report=report)
        return report

    if running := matching():
        yield Change(f"end the processes {', '.join(map(str, sorted(running)))}", end, {})


def _number(written: str) -> int:
    from signal import Signals

    try:
        return Signals(int(written)) if written.isdecimal() else Signals[f"SIG{written.upper().removeprefix('SIG')}"]
    except (KeyError, ValueError):
        raise Error(f"{written} is not a signal") from None
