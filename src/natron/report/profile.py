"""Where a run's time goes, by SLS file, template and state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping

from natron.host import Progress
from natron.report import printable
from natron.util.data import Data

_ROWS = 10


class Profile(Progress):
    def __init__(self) -> None:
        titles = ("Rendering SLS files", "Rendering templates", "States", "States by SLS")
        self._milliseconds: dict[str, Counter[str]] = {title: Counter() for title in titles}
        self._running = False

    def rendered(self, file: str, seconds: float) -> None:
        self._add("Rendering templates" if self._running else "Rendering SLS files", file, seconds * 1000)

    def begin(self, total: int) -> None:
        self._running = True

    def finish(self, tag: str, outcome: Mapping[str, Data]) -> None:
        self._add("States", f"{tag.partition('_|-')[0]}: {outcome['__id__']}", outcome["duration"])
        self._add("States by SLS", str(outcome["__sls__"]), outcome["duration"])

    def report(self, hide: Callable[[str], str]) -> str:
        lines = []
        for title, times in self._milliseconds.items():
            lines.append(f"{sum(times.values()):9.1f} ms  {title}")
            lines += [f"{took:9.1f} ms    {printable(hide(name))}" for name, took in times.most_common(_ROWS)]
        return "\n".join([*lines, "A state's time includes its template."])

    def _add(self, title: str, name: str, milliseconds: float) -> None:
        self._milliseconds[title][name] += milliseconds  # type: ignore[assignment]
