"""Versions by each manager's rules, and what a state may ask of one."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import NamedTuple

from natron.errors import Error
from natron.util.data import Data

Compare = Callable[[str, str], int]

ORDERS = {"<": (-1,), "<=": (-1, 0), "": (0,), "=": (0,), "==": (0,), ">=": (0, 1), ">": (1,), "!=": (-1, 1)}
APK_SUFFIXES = {"alpha": -4, "beta": -3, "pre": -2, "rc": -1, "cvs": 1, "svn": 2, "git": 3, "hg": 4, "p": 5}


def _order(a: Data, b: Data) -> int:
    return int(a > b) - int(a < b)


def split(version: str) -> tuple[int, str, str]:
    """Return the epoch, the upstream version and the release."""
    epoch, rest = re.fullmatch(r"(?:([0-9]+):)?(.*)", version, re.DOTALL).groups()  # type: ignore[union-attr]
    upstream, dash, release = rest.rpartition("-")
    return int(epoch or 0), upstream if dash else rest, release if dash else ""


def without_epoch(version: str) -> str:
    return re.sub(r"^[0-9]+:", "", version)


def compare_deb(a: str, b: str) -> int:
    """Follow deb-version(7)."""
    (epoch_a, *parts_a), (epoch_b, *parts_b) = split(a), split(b)
    return _order(epoch_a, epoch_b) or next(filter(None, map(_compare_deb_part, parts_a, parts_b)), 0)


def _compare_deb_part(a: str, b: str) -> int:
    def runs(part: str) -> list[tuple[list[int], int]]:
        return [
            ([*(-1 if char == "~" else ord(char) + 256 * (not char.isalpha()) for char in text), 0], int(digits or 0))
            for text, digits in re.findall(r"([^0-9]*)([0-9]*)", part)
        ]

    return next((_order(x, y) for x, y in zip_longest(runs(a), runs(b), fillvalue=([0], 0)) if x != y), 0)


def compare_rpm(a: str, b: str) -> int:
    """A tilde sorts before the end of a version, then come a caret, letters and numbers."""

    def key(part: str) -> list[tuple[int, Data]]:
        marks = {"~": (-1, 0), "^": (1, 0)}
        words = re.findall(r"[0-9]+|[A-Za-z]+|[~^]", part)
        return [*(marks.get(word) or ((3, int(word)) if word.isdigit() else (2, word)) for word in words), (0, 0)]

    return _compare_with_optional_release(a, b, key)


def compare_pacman(a: str, b: str) -> int:
    """Follow vercmp(8): 1.0rc < 1.0 < 1.0.a < 1.0.1."""

    def key(part: str) -> list[tuple[int, int, Data]]:
        words = re.findall(r"([^A-Za-z0-9]*)([0-9]+|[A-Za-z]+)", part)
        ranked = ((len(gap), 1, int(word)) if word.isdigit() else (len(gap), -1, word) for gap, word in words)
        return [*ranked, (0, 0, 0)]

    return _compare_with_optional_release(a, b, key)


def _compare_with_optional_release(a: str, b: str, key: Callable[[str], Data]) -> int:
    (epoch_a, upstream_a, release_a), (epoch_b, upstream_b, release_b) = split(a), split(b)
    first = _order((epoch_a, key(upstream_a)), (epoch_b, key(upstream_b)))
    return first or (_order(key(release_a), key(release_b)) if release_a and release_b else 0)


def compare_apk(a: str, b: str) -> int:
    """Numbers, a letter, suffixes such as _rc1 and _p2, and then the release."""

    def key(version: str) -> tuple[Data, ...]:
        main, _, release = version.partition("-r")
        stem, *suffixes = main.split("_")
        ranked = [(APK_SUFFIXES.get(each.rstrip("0123456789"), 0), _numbers(each)) for each in suffixes]
        return _numbers(stem), stem.lstrip("0123456789."), [*ranked, (0, [])], _numbers(release) or [0]

    return _order(key(a), key(b))


def compare_dotted(a: str, b: str) -> int:
    """For Homebrew and Chocolatey: 1.0 is 1.0.0, 1.0-beta is before it, and the revision 1.0_1 after it."""

    def key(version: str) -> tuple[Data, ...]:
        main, _, revision = version.partition("_")
        stem, _, preview = main.partition("-")
        numbers = _numbers(stem)
        while numbers and not numbers[-1]:
            numbers.pop()
        return numbers, stem.lstrip("0123456789."), not preview, preview.lower(), _numbers(revision)

    return _order(key(a), key(b))


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", text)]


class Spec(NamedTuple):
    """A wanted version: `1.2-1`, `1.*` or `>=1.0,<2`. The empty one takes any."""

    text: str = ""
    ignore_epoch: bool | None = None  # by default, where the wanted version names none

    def or_newer(self) -> Spec:
        return self._replace(text=f">={self.text}") if self.text[:1].isdigit() and "*" not in self.text else self

    def allows(self, version: str, compare: Compare) -> bool:
        return not self.text or all(self._holds(clause.strip(), version, compare) for clause in self.text.split(","))

    def _holds(self, clause: str, version: str, compare: Compare) -> bool:
        wanted = clause.lstrip("<>=! ")
        operator = clause[: len(clause) - len(wanted)].strip()
        if operator not in ORDERS or not wanted:
            raise Error(f"{self.text} is not a version", hint="write one such as 1.2-1, 1.* or '>=1.0,<2'")
        if self.ignore_epoch or (self.ignore_epoch is None and wanted == without_epoch(wanted)):
            version, wanted = without_epoch(version), without_epoch(wanted)
        if "*" in wanted and operator in ("", "=", "==", "!="):
            return fnmatchcase(version, wanted) != (operator == "!=")
        return compare(version, wanted.rstrip(".*") if "*" in wanted else wanted) in ORDERS[operator]
