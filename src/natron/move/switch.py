"""Hand hosts from Salt's minion to natron's, and back."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress

from natron.errors import Error
from natron.move.fleet import Fleet
from natron.move.report import Report
from natron.move.salt import Salt, batches

_ANSWER_S, _PING_S = 180, 10
# What Salt's running minion has, which is not all in its files. A list that is empty has one key, of its own name.
_HANDOVER = """
{% set own = salt['schedule.list'](return_yaml=False, where='opts') %}
{% set watched = salt['beacons.list'](return_yaml=False, include_pillar=False) %}
{% set found = {'schedule': {}, 'beacons': {}, 'due_times': {}} %}
{% for name, job in own.items() if job %}{% do found.schedule.update({name: job}) %}{% endfor %}
{% do found.schedule.update(enabled=salt['schedule.is_enabled']()) %}
{% for name, beacon in watched.items() if beacon != {} %}{% do found.beacons.update({name: beacon}) %}{% endfor %}
{% for name, job in salt['schedule.list'](return_yaml=False).items() if job is mapping and job %}
  {% do found.due_times.update({name: salt['schedule.job_status'](name).get('_next_fire_time')}) %}
{% endfor %}
{{ found | tojson }}
"""


def switch(salt: Salt, fleet: Fleet, hosts: Sequence[str], *, batch: int, wait: float, share_mine: bool) -> Report:
    """A batch in which a host fails is the last."""
    report = Report(hosts, "Switched")
    standby, _ = fleet.reachable(hosts, report)
    has_failed = False
    for some in batches(standby, batch):
        if has_failed:
            report.fail_each(dict.fromkeys(some, "it was left alone, since a host of an earlier batch has failed"))
            continue
        if share_mine:
            _share_mine(fleet)
        found, problems = salt.render(some, _HANDOVER)
        for name in [name for name, it in found.items() if False in (it[kind].get("result") for kind in it)]:
            problems[name] = "Salt's minion did not list its schedule or its beacons in time"
            del found[name]
        switched = fleet.call_each("move.switch", {name: {**it, "wait": wait} for name, it in found.items()})
        report.fail_each(problems | switched.problems)
        has_failed = bool(switched.problems)
    return report


def back(salt: Salt, fleet: Fleet, hosts: Sequence[str], *, batch: int) -> Report:
    """A host that is on standby already has its Salt minion started too, if that is not running."""
    report = Report(hosts, "Back with Salt")
    standby, switched = fleet.reachable(hosts, report)
    for some in batches([*switched, *standby], batch):
        values, problems = fleet.call(some, "move.back")
        report.fail_each(problems)
        silent, deadline = list(values), time.monotonic() + _ANSWER_S
        while silent and time.monotonic() < deadline:
            with suppress(Error):  # a master at which a whole batch is logging in may not answer in time
                silent = list(salt.call(silent, "test.ping", timeout=_PING_S).problems)
        report.fail_each(dict.fromkeys(silent, "Salt's minion is running, but does not answer its master"))
    return report


def _share_mine(fleet: Fleet) -> None:
    try:
        fleet.master.ask("share_mine")
    except Error as error:
        raise Error(error.message, hint="if no host reads the mine, pass --without-mine") from None
