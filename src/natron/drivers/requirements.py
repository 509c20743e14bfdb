"""Python's requirements and versions, as PEP 508 and PEP 440 have them."""

from __future__ import annotations

import operator
import re
from typing import Any, NamedTuple

from natron.errors import Error

_VERSION = (
    r"v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?"
    r"(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z0-9._-]+))?"
)
_NAME = r"[A-Za-z0-9][\w.-]*"
_CLAUSE = r"\s*(===|[=!<>~]=|[<>])\s*([^\s,<>=]+)\s*"
_LAST = float("inf")


class Version(NamedTuple):
    epoch: int
    release: tuple[int, ...]
    pre: tuple[int, int] | None
    post: int | None
    dev: int | None
    local: str | None

    @classmethod
    def read(cls, text: str) -> Version | None:
        if not (found := re.fullmatch(_VERSION, text.strip().lower())):
            return None
        epoch, release, phase, pre, short, post, dev, local = found.groups()
        numbers = [None if digits is None else int(digits or 0) for digits in (short or post, dev)]
        early = ({"a": 0, "b": 1}.get(phase[0], 2), int(pre or 0)) if phase else None
        return cls(int(epoch or 0), tuple(map(int, release.split("."))), early, numbers[0], numbers[1], local)

    def base(self) -> tuple[Any, ...]:
        release = list(self.release)
        while release and not release[-1]:
            release.pop()
        return self.epoch, release

    def order(self) -> tuple[Any, ...]:
        pre = self.pre or ((-1,) if self.dev is not None and self.post is None else (_LAST,))
        return *self.base(), pre, -1 if self.post is None else self.post, _LAST if self.dev is None else self.dev

    def is_early(self) -> bool:
        return self.pre is not None or self.dev is not None

    def begins(self, epoch: int, release: tuple[int, ...]) -> bool:
        return (self.epoch, (self.release + (0,) * len(release))[: len(release)]) == (epoch, release)


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def allows(comparison: str, bound: str, installed: str) -> bool:
    ours, theirs = Version.read(installed), Version.read(bound.removesuffix(".*"))
    if comparison == "===" or ours is None or theirs is None:
        return (installed.lower() == bound.lower()) == ("!" not in comparison)
    if comparison in ("==", "!="):
        same = ours.order() == theirs.order() and theirs.local in (None, ours.local)
        return (ours.begins(theirs.epoch, theirs.release) if bound.endswith(".*") else same) == (comparison == "==")
    if comparison == "~=":
        return ours.order() >= theirs.order() and ours.begins(theirs.epoch, theirs.release[:-1])
    if comparison == "<" and not theirs.is_early():
        theirs = theirs._replace(dev=0)  # What leads up to a release is not below it.
    if comparison == ">" and theirs.post is None and theirs.dev is None:
        ours = ours._replace(post=None, dev=None) if ours.post is not None else ours  # Nor is its post-release above.
    compare = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}[comparison]
    return bool(compare(ours.order(), theirs.order()))


class Requirement(NamedTuple):
    text: str
    name: str | None  # None for a URL or a path that does not tell
    clauses: tuple[tuple[str, str], ...] = ()

    @classmethod
    def read(cls, text: str) -> Requirement:
        text = text.strip()
        if wheel := re.search(r"(?:^|/)([^/-]+)-([^/-]+)-[^/]+\.whl(?:[#?].*)?$", text):
            return cls(text, normalize(wheel[1]), (("==", wheel[2].replace("%2B", "+")),))
        if named := re.match(rf"({_NAME})\s*(?:\[[^]]*\])?\s*@", text) or re.search(rf"[#&]egg=({_NAME})", text):
            return cls(text, normalize(re.sub(r"-\d[\d.]*$", "", named[1])))
        if re.search(r"[/\\]|^\.|\.(tar\.\w+|tgz|zip)$", text):
            return cls(text, None)
        found = re.fullmatch(rf"({_NAME})\s*(?:\[[^]]*\])?\s*\(?([^;()]*)\)?\s*(?:;.*)?", text)
        clauses = [re.fullmatch(_CLAUSE, each) for each in found[2].split(",") if each.strip()] if found else []
        if not found or not all(clauses):
            raise Error(f"{text!r} is not a requirement", hint="write it as in `django >= 4.2, < 5` or `django == 4.2`")
        return cls(text, normalize(found[1]), tuple((clause[1], clause[2]) for clause in clauses if clause))

    def met_by(self, installed: dict[str, str]) -> bool:
        version = installed.get(self.name or "")
        return version is not None and all(allows(*clause, version) for clause in self.clauses)

    def extras(self) -> str:
        """Return the name with its extras, if it has any."""
        found = re.match(rf"{_NAME}\s*\[[^]]+\]", self.text)
        return found[0] if found else ""

    def has_marker(self) -> bool:
        return ";" in self.text and not re.search("[/@]", self.text)

    def is_pinned(self) -> bool:
        return any(comparison.startswith("==") and "*" not in bound for comparison, bound in self.clauses)


def split(text: str) -> list[str]:
    """Split requirements at commas, but not at those between versions or extras."""
    return [each.strip() for each in re.split(r",(?!\s*[<>=!~]|[^[]*\])", text) if each.strip()]
