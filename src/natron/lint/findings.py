"""What lint reports, and how a finding is silenced in place."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from natron.errors import Error, Where
from natron.host.secrets import Secrets
from natron.host.secrets.recognise import holds_a_secret

# Each rule's severity, and what to do where the finding itself has no better idea.
RULES = {
    "render-error": ("error", "correct the template or its YAML"),
    "pillar-error": ("error", "correct the pillar file; no state runs without it"),
    "module-error": ("error", "correct the module; until then its functions are absent"),
    "bad-declaration": ("error", "write an ID, below it `module.function:`, and below that a list of arguments"),
    "missing-sls": ("error", "add the file, or correct its name"),
    "missing-source": ("error", "add the file to the tree, or correct the URL"),
    "dangling-requisite": ("error", "include the SLS that declares the target, or correct its name"),
    "cycle": ("error", "remove one of these requisites"),
    "duplicate-id": ("error", "rename one, or use `extend`"),
    "unknown-state": ("error", "correct the name, or provide it in the tree's _states"),
    "unknown-function": ("error", "correct the name, or provide it in the tree's _modules"),
    "bad-argument": ("error", "`natron doc` shows what the state takes"),
    "unknown-account": ("error", "choose the account by `grains.os_family`"),
    "unknown-argument": ("warning", "remove it; `natron doc` shows what the state takes"),
    "file-conflict": ("warning", "let one state own the file"),
    "yaml-trap": ("warning", "put the value in quotes"),
    "grain-secret": ("warning", "match on the ID, since a minion can claim any grain"),
    "unreached-sls": ("warning", "name it in the top file, include it, or delete it"),
    "unsupported-option": ("warning", "remove it, or keep Salt for this"),
    "refused-option": ("error", "remove it"),
    "misspelt-option": ("warning", "correct it"),
    "unchecked": ("note", "`natron plan` on a real host checks this"),
}
UNRENDERED = ("render-error", "pillar-error")
UNSUPPORTED = ("unknown-state", "unknown-function", "unsupported-option", "refused-option")
_SILENCER = r"#\s*natron:\s*ignore(-file)?\[([\w\s,-]*)\]"


class Finding(NamedTuple):
    rule: str
    severity: str
    message: str
    fix: str
    where: Where
    only_as: tuple[str, ...] = ()  # the machines that it holds for, unless it holds for all

    @classmethod
    def of(cls, error: Error, rule: str, where: Where | None = None) -> Finding:
        error.describe()  # which may work out its hint
        rule = error.rule or rule
        severity, fix = RULES[rule]
        return cls(rule, severity, error.message, error.hint or fix, where or error.where or Where(""))

    def without(self, secrets: Secrets) -> Finding:
        """A line is left out if it seems to hold a secret, since one that does not render is not known as such."""
        where = self.where._replace(text="" if holds_a_secret(self.where.text) else secrets.hide(self.where.text))
        return self._replace(message=secrets.hide(self.message), fix=secrets.hide(self.fix), where=where)

    def with_paths(self, rename: Callable[[str], str]) -> Finding:
        where = self.where._replace(file=rename(self.where.file))
        return self._replace(message=rename(self.message), fix=rename(self.fix), where=where)


class Findings:
    def __init__(self) -> None:
        self._labels: dict[Finding, dict[str, None]] = {}

    def add(self, label: str, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._labels.setdefault(finding, {})[label] = None

    def places(self) -> set[tuple[object, ...]]:
        """Return the files and lines that have an error or a warning."""
        return {finding.where[:2] for finding in self._labels if finding.severity != "note"}

    def settled(self, all_labels: list[str]) -> list[Finding]:
        """Return one finding for each rule and line, as a loop or several hosts repeat it."""
        lines_of = cache(read_lines)
        kept: dict[tuple[object, ...], Finding] = {}
        labels: dict[tuple[object, ...], dict[str, None]] = {}
        for finding in sorted(self._labels, key=lambda each: (each.where[:2], each.severity)):
            each_counts = finding.rule in (*UNSUPPORTED, "unknown-account") or not finding.where.line
            key = (finding.rule, finding.where, finding.message if each_counts else "")
            if not _is_silenced(finding, lines_of(finding.where.file)):
                kept.setdefault(key, finding)
                labels.setdefault(key, {}).update(self._labels[finding])
        everywhere = {key for key, some in labels.items() if "" in some or len(some) == len(all_labels)}
        return [each._replace(only_as=() if key in everywhere else tuple(labels[key])) for key, each in kept.items()]


def read_lines(file: str) -> list[str]:
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as stream:
            return stream.read().split("\n")
    except OSError:
        return []


def _is_silenced(finding: Finding, lines: list[str]) -> bool:
    for number, line in enumerate(lines, 1):
        found = "natron:" in line and re.search(_SILENCER, line)
        if found and finding.rule in re.split(r"[\s,]+", found[2]):
            stands_alone = line.lstrip().startswith(("#", "{#"))
            if found[1] or finding.where.line == number + stands_alone:
                return True
    return False
