"""Checks on a figure that is worked out from the latest `num` items of a list register."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable

from natron.fleet.automation.thorium._memory import memory, require
from natron.host import Host
from natron.plan import Note, Plan
from natron.util.data import Data


def _calculating(figure: Callable[[Data], float]) -> Callable[..., Plan]:
    def calculate(
        host: Host,
        name: str,
        num: int,
        minimum: float | None = None,
        maximum: float | None = None,
        ref: str | None = None,
    ) -> Plan:
        items = [item.get(ref) if isinstance(item, dict) else item for item in memory(host).value(name)[-num:]]
        numbers = [item for item in items if isinstance(item, (int, float))]
        require(len(numbers) == num)
        answer = figure(numbers)
        require((minimum is None or answer >= minimum) and (maximum is None or answer <= maximum))
        yield Note(f"The answer is {answer}", {"Answer": answer})

    return calculate


_FIGURES: dict[str, Callable[[Data], float]] = {"add": sum, "mul": math.prod}
_FIGURES.update({name: getattr(statistics, name) for name in ("mean", "mode", "median")})
_FIGURES.update({f"median_{name}": getattr(statistics, f"median_{name}") for name in ("low", "high", "grouped")})
globals().update({name: _calculating(figure) for name, figure in _FIGURES.items()})
__all__ = [*_FIGURES]
