"""What pip may be asked to install: a requirement as PEP 508 has it, a URL or a path."""

from __future__ import annotations

import re
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from natron.errors import Error
from packaging import requirements

_NAME = r"[A-Za-z0-9][\w.-]*"


def normalize(name: str) -> str:
    return canonicalize_name(name)


def version_of(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def allows(comparison: str, bound: str, installed: str) -> bool:
    try:
        if version := version_of(installed):
            return Specifier(comparison + bound).contains(version, prereleases=True)
    except InvalidSpecifier:
        pass
    return (installed.lower() == bound.lower()) == ("!" not in comparison)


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
        try:
            parsed = requirements.Requirement(text)
        except requirements.InvalidRequirement:
            hint = "write it as in `django >= 4.2, < 5` or `django == 4.2`"
            raise Error(f"{text!r} is not a requirement", hint=hint) from None
        clauses = sorted((each.operator, each.version) for each in parsed.specifier)
        return cls(text, normalize(parsed.name), tuple(clauses))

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
