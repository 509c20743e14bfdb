"""States that succeed only while a condition holds. An action requires them."""

from __future__ import annotations

import operator
from collections.abc import Callable

from natron.fleet.automation.thorium._memory import memory, require
from natron.host import Host
from natron.plan import Plan
from natron.util.data import Data

_TESTS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le, "eq": operator.eq}
_TESTS["ne"] = operator.ne


def event(host: Host, name: str) -> Plan:
    """An event with such a tag is in this batch."""
    require(any(True for _ in memory(host).matching(name)))
    return iter(())


def contains(
    host: Host,
    name: str,
    value: Data,
    count_lt: int | None = None,
    count_lte: int | None = None,
    count_eq: int | None = None,
    count_gte: int | None = None,
    count_gt: int | None = None,
    count_ne: int | None = None,
) -> Plan:
    """The register holds the value, or holds it so many times."""
    count = list(memory(host).value(name)).count(value)
    bounds = {"lt": count_lt, "lte": count_lte, "eq": count_eq, "gte": count_gte, "gt": count_gt, "ne": count_ne}
    verdicts = [_TESTS[test](count, bound) for test, bound in bounds.items() if bound is not None]
    require(all(verdicts) if verdicts else count)
    return iter(())


def _comparing(test: Callable[[Data, Data], Data], measure: Callable[[Data], Data]) -> Callable[..., Plan]:
    def compare(host: Host, name: str, value: Data) -> Plan:
        require(test(measure(memory(host).value(name)), value))
        return iter(())

    return compare


_COMPARISONS = {name: _comparing(test, lambda held: held) for name, test in _TESTS.items()}
_COMPARISONS.update({f"len_{name}": _comparing(test, len) for name, test in _TESTS.items()})
globals().update(_COMPARISONS)
__all__ = ["contains", "event", *_COMPARISONS]
