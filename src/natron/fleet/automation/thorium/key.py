"""Drop the keys of minions whose status beacon has gone silent."""

from __future__ import annotations

import time
from functools import partial

from natron.fleet.automation.thorium._memory import memory
from natron.functions.saltutil.master import runner, wheel
from natron.host import Host
from natron.plan import Change, Plan, Report

__all__ = ["timeout"]


def timeout(host: Host, name: str, delete: float = 0, reject: float = 0) -> Plan:
    """Delete or reject after so many seconds. A minion that is still connected is left alone."""
    heard = memory(host).value("status")

    def drop(function: str, minion_id: str) -> Report:
        keywords = {"include_accepted": True} if function == "key.reject" else {}
        wheel(host, function, match={"minions": [minion_id]}, **keywords)
        del heard[minion_id]
        return {minion_id: function}

    silences = {minion_id: time.time() - status["recv_time"] for minion_id, status in heard.items()}
    overdue = [minion_id for minion_id, silence in silences.items() if any(0 < s < silence for s in (delete, reject))]
    absent = runner(host, "manage.down", tgt=",".join(overdue), tgt_type="list") if overdue else []
    for minion_id in absent:
        function = "key.delete" if 0 < delete < silences[minion_id] else "key.reject"
        yield Change(f"drop the key of {minion_id}", partial(drop, function, minion_id), {})
