"""Figures for Prometheus."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._tally: Mapping[str, Mapping[str, int]] | None = None
        self.requests = Counter("natron_api_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram("natron_api_request_seconds", "Time to an answer.", ["route"], registry=registry)
        self.logins = Counter("natron_api_logins", "Passwords presented.", ["outcome"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def text(self, tally: Mapping[str, Mapping[str, int]] | None) -> bytes:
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
