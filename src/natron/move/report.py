"""What a step has found, with the hosts that have the same said of them shown together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from natron.report import Style, printable
from natron.report.words import counted, some
from natron.util.data import Data

_NAMED = 10  # hosts in a heading


class Report:
    def __init__(self, hosts: Iterable[str], success: str) -> None:
        """`success` is what holds for a host of which nothing else is said."""
        self._success = success
        self._problems: dict[str, list[str]] = {name: [] for name in hosts}
        self._notes: dict[str, list[str]] = {name: [] for name in self._problems}
        self._skipped: set[str] = set()

    def fail(self, host: str, problem: str) -> None:
        self._problems[host].append(problem)

    def fail_each(self, problems: Mapping[str, str]) -> None:
        for host, problem in problems.items():
            self.fail(host, problem)

    def note(self, host: str, remark: str) -> None:
        self._notes[host].append(remark)

    def skip(self, host: str, reason: str) -> None:
        """It counts neither as a success nor as a failure."""
        self._skipped.add(host)
        self.note(host, reason)

    @property
    def failed(self) -> list[str]:
        return [name for name, problems in self._problems.items() if problems]

    def data(self) -> dict[str, Data]:
        said = self._problems.items()
        return {name: {"ok": not problems, "problems": problems, "notes": self._notes[name]} for name, problems in said}

    def text(self, style: Style) -> str:
        parts = []
        for kind, said in (("note: ", self._notes), ("", self._problems)):
            for hosts, texts in _grouped(said):
                lines = (printable(kind + text).replace("\n", "\n    ") for text in texts)
                parts.append("\n  ".join([style.paint("bold", _heading(hosts)), *lines]))
        count = len(self._problems) - len(self._skipped)
        return "\n\n".join([*parts, f"{self._success}: {count - len(self.failed)} of {counted(count, 'host')}"])


def _grouped(said: Mapping[str, list[str]]) -> list[tuple[tuple[str, ...], list[str]]]:
    """Each text is shown once, below all the hosts that it holds for."""
    hosts: dict[str, list[str]] = {}
    for name in sorted(said):
        for text in dict.fromkeys(said[name]):
            hosts.setdefault(text, []).append(name)
    groups: dict[tuple[str, ...], list[str]] = {}
    for text, names in hosts.items():
        groups.setdefault(tuple(names), []).append(text)
    return sorted(groups.items(), key=lambda group: (-len(group[0]), group[0]))


def _heading(hosts: tuple[str, ...]) -> str:
    return printable(f"{counted(len(hosts), 'host')}: {some(hosts, _NAMED)}")
