"""Ask systemd about many units at once, as each question takes a process."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from natron.host import Host

T = TypeVar("T")

STATUS = ("LoadState", "ActiveState", "SubState", "Type", "NRestarts", "ActiveEnterTimestampMonotonic")
_ENABLEMENT = ("UnitFileState", "NeedDaemonReload", "FragmentPath", "WantedBy")
FIRST_MOMENTS_S = 0.5  # in which a service that says nothing of its readiness may yet fail on its configuration
_PLAIN_UNIT = re.compile(r"\w[\w:.-]*(@[\w:-][\w:.-]*)?\.[a-z]+", re.ASCII)  # a glob or a template would spoil all
_GROWTH = 4


class Survey:
    """The units of a run, in its order. An answer of None means that the unit has to be asked about by itself."""

    def __init__(self, host: Host, units: Sequence[str]) -> None:
        self._host = host
        self._units = units

    def status(self, unit: str) -> dict[str, str] | None:
        return self._answer(_statuses, unit)

    def enablement(self, unit: str, file: str) -> str | None:
        """`file` is what defines the unit now."""
        return "enabled" if self._is_still_enabled(unit, file) else self._answer(_enablements, unit)

    def _is_still_enabled(self, unit: str, file: str) -> bool:
        """systemd remembers it so, and the disk agrees. To have systemd search the disk takes far longer."""
        status, resolve = self.status(unit) or {}, self._host.files.resolve
        if not file or (status.get("UnitFileState"), status.get("NeedDaemonReload")) != ("enabled", "no"):
            return False
        links = (f"/etc/systemd/system/{wanter}.wants/{unit}" for wanter in status.get("WantedBy", "").split())
        return resolve(file) == (loaded := resolve(status["FragmentPath"])) and loaded in map(resolve, links)

    def _answer(self, ask: Callable[[Host, list[str]], dict[str, T]], unit: str) -> T | None:
        if unit not in self._units or not _PLAIN_UNIT.fullmatch(unit):
            return None
        known: dict[str, T | None] = self._host.recent(ask)
        if unit not in known:
            coming = dict.fromkeys(filter(_PLAIN_UNIT.fullmatch, self._units[self._units.index(unit) :]))
            # A run that has outdated one answer will likely outdate more, so it starts again with one unit.
            asked_before = self._host.once(_questions)
            units = list(coming)[: 1 + _GROWTH * len(known) if ask in asked_before else None]
            asked_before.add(ask)
            answers = ask(self._host, units)
            known.update({each: answers.get(each) for each in units})
        return known[unit]


def properties(shown: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)


def _questions(host: Host) -> set[object]:
    return set()


def _statuses(host: Host, units: list[str]) -> dict[str, dict[str, str]]:
    asked_at = time.monotonic()
    shown = _listing(host, "show", f"--property=Names,{','.join(STATUS + _ENABLEMENT)}", "--", *units)
    steady = (status for status in map(properties, shown.split("\n\n")) if _is_steady(status, asked_at))
    return {name: status for status in steady for name in status.get("Names", "").split()}


def _is_steady(status: dict[str, str], now: float) -> bool:
    """One that is on its way, has only just started, or has crashed before has to be watched."""
    if status.get("ActiveState") != "active":
        return status.get("ActiveState") in ("inactive", "failed")
    age = now - int(status["ActiveEnterTimestampMonotonic"]) / 1e6
    return age > FIRST_MOMENTS_S and not int(status.get("NRestarts") or 0)


def _enablements(host: Host, units: list[str]) -> dict[str, str]:
    """This reads the disk, whereas `show` would give what systemd remembers. An init script is listed as generated."""
    rows = map(str.split, _listing(host, "list-unit-files", "--no-legend", "--full", "--", *units).splitlines())
    return {row[0]: row[1] for row in rows if row[1:2] in (["enabled"], ["disabled"], ["static"], ["masked"])}


def _listing(host: Host, *words: str) -> str:
    done = host.run(["systemctl", "--no-pager", *words], check=False)
    return "" if done.retcode else done.stdout
