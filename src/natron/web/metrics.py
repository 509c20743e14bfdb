"""Figures for Prometheus."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily

from natron.util.data import Data

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._tally: Mapping[str, Mapping[str, Data]] | None = None
        self.requests = Counter("natron_api_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram("natron_api_request_seconds", "Time to an answer.", ["route"], registry=registry)
        self.logins = Counter("natron_api_logins", "Passwords presented.", ["outcome"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def text(self, tally: Mapping[str, Mapping[str, Data]] | None) -> bytes:
        """`tally` is the master's count of the fleet, if it answered."""
        self._tally = tally
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("natron_master_up", "Whether the master answers.", self._tally is not None)
        families = {"minions": ("condition", "Accepted minions."), "keys": ("state", "Keys of minions.")}
        for name, (label, description) in families.items():
            family = GaugeMetricFamily(f"natron_{name}", description, labels=[label])
            for value, count in self._tally[name].items() if self._tally else ():
                family.add_metric([value], count)
            yield family
        yield from _of_hosts(self._tally or {"hosts": {}})


def _of_hosts(tally: Mapping[str, Data]) -> Iterator[Metric]:
    conditions = GaugeMetricFamily("natron_host_condition", "Whether a host is in it.", labels=["host", "condition"])
    ages = GaugeMetricFamily("natron_host_last_run_age_seconds", "Since its last real highstate.", labels=["host"])
    releases = GaugeMetricFamily(
        "natron_host_release_info", "The release that a host is on.", labels=["host", "release"]
    )
    for name, host in tally["hosts"].items():
        for condition in tally["troubles"]:
            conditions.add_metric([name, condition], condition in host["troubles"])
        if host["age"] is not None:
            ages.add_metric([name], round(host["age"]))
        if host["release"]:
            releases.add_metric([name, host["release"]], 1)
    yield from (conditions, ages, releases)
