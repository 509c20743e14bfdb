"""A result in Salt's shape, with its secrets hidden."""

from __future__ import annotations

import time
from functools import lru_cache

from natron.host import Host
from natron.plan.result import Low, Outcome, Result


def outcome(host: Host, low: Low, result: Result, number: int, started: float, *, dry_run: bool) -> Outcome:
    comment = "\n".join(filter(None, [result.comment, result.error.describe()])) if result.error else result.comment
    shown = {"name": low["name"], "changes": dict(result.changes), "comment": comment, **result.extra}
    if result.changes or result.result is False or host.secrets:
        from natron.engine.redaction import Redaction

        redaction = Redaction(host, low, dry_run=dry_run)
        shown.update(changes=redaction.changes(result), comment=redaction.comment(comment, result))
        shown = host.secrets.hide_within(shown)
    if low.get("no_log"):
        from natron.engine.redaction import without_values

        shown.update(
            {key: without_values(shown[key]) for key in shown.keys() & {"name", "changes", "comment", "warnings"}}
        )
    return {
        **shown,
        "result": result.result,
        "__sls__": low["__sls__"] or None,
        "__run_num__": number,
        "start_time": f"{_clock(int(started))}.{int(started % 1 * 1e6):06}",
        "duration": round((time.time() - started) * 1e6) / 1000,
        "__id__": host.secrets.hide(low["__id__"]),
    }


@lru_cache(maxsize=1)
def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))
