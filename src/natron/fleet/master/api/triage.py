"""Say which hosts need attention, grouped by cause. It reads what the master has stored, and asks no host."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from natron.fleet.daemon import seen_secrets
from natron.fleet.master.api import conditions
from natron.fleet.master.api.job_index import JobIndex
from natron.fleet.master.rollouts.releases import Standing
from natron.util.data import Data

TROUBLES = ("down", "failing", "drifted", "stale", "behind")
_VARYING = re.compile(r"/tmp\S+|\S*[0-9a-f]{8,}\S*|\d{4,}")  # temporary files, digests, process IDs and times


class Cause(NamedTuple):
    condition: str
    state: str = ""
    reason: str = ""
    where: str = ""
    jid: str = ""


class Triage:
    """The fleet at one moment."""

    def __init__(
        self, index: JobIndex, up: set[str], standings: Mapping[str, Standing], stale_s: float, roots: Sequence[str]
    ) -> None:
        self.index, self.up, self.standings = index, up, standings
        self._roots = [f"{root}/" for root in roots if len(roots) == 1] + ["salt://"]  # of several, say which
        self._now, self._stale_s = time.time(), stale_s
        self._conditions: dict[str, list[str]] = {}

    def conditions(self, host: str) -> list[str]:
        """Return all but `down`, the worst first."""
        if host not in self._conditions:
            self._conditions[host] = self._judge(host)
        return self._conditions[host]

    def _judge(self, host: str) -> list[str]:
        found, standing = conditions.verdicts(self.index.findings(host)), self.standings.get(host)
        is_converged = not found
        found += ["stale"] * ((age := self.age(host)) is None or age > self._stale_s)
        found += ["behind"] * bool(standing and standing.is_behind)
        return found + ["converged"] * is_converged

    def age(self, host: str) -> float | None:
        """Return the seconds since the host last applied its whole highstate."""
        at = self.index.highstate_at(host)
        return None if at is None else max(0, self._now - at)

    def troubles(self, host: str) -> list[str]:
        return ["down"] * (host not in self.up) + [each for each in self.conditions(host) if each in TROUBLES]

    def report(self, hosts: Collection[str]) -> dict[str, Data]:
        troubles = [self.troubles(host) for host in hosts]
        counts = Counter(each for found in troubles for each in found)
        totals = {"hosts": len(hosts), "healthy": troubles.count([]), "counts": {it: counts[it] for it in TROUBLES}}
        return {**totals, "groups": self.groups(hosts)}

    def groups(self, hosts: Iterable[str]) -> list[dict[str, Data]]:
        """Return the causes, by condition and then the widest first. Each is worded as on its first host."""
        found: dict[tuple[str, ...], tuple[Cause, dict[str, None]]] = {}
        for host in sorted(hosts):
            for cause in self._causes(host):
                reason = _VARYING.sub("", cause.reason.replace(host, ""))
                key = (cause.condition, cause.where or cause.state.replace(host, ""), reason)
                found.setdefault(key, (cause, {}))[1][host] = None
        ranked = sorted(found.values(), key=lambda it: (TROUBLES.index(it[0].condition), -len(it[1]), it[0]))
        hide = seen_secrets.hide
        return [
            {**cause._replace(state=hide(cause.state), reason=hide(cause.reason))._asdict(), "hosts": list(names)}
            for cause, names in ranked
        ]

    def _causes(self, host: str) -> Iterator[Cause]:
        if not (troubles := self.troubles(host)):
            return
        if "down" in troubles:
            yield Cause("down", reason="not connected")
        findings = (self.index.findings(host) or {}).values()
        has_cause = any(each.verdict == "failing" and not each.is_skipped for each in findings)
        for each in findings:
            if not (each.is_skipped and has_cause):
                yield Cause(
                    each.verdict, each.what, each.why, reduce(str.removeprefix, self._roots, each.where), each.jid
                )
        if "stale" in troubles:
            ever = self.age(host) is not None
            yield Cause("stale", reason=f"no highstate for over {_span(self._stale_s)}" if ever else "no highstate yet")
        if "behind" in troubles:
            yield Cause(
                "behind", reason="on {0.release}, while its peers are on {0.peers}".format(self.standings[host])
            )


def _span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if not seconds % size:
            return f"{seconds / size:g}{unit}"
    return f"{seconds:g}s"
