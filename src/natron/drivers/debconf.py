"""Debconf's database of answers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from natron.arguments.values import items, text
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


class Answer(NamedTuple):
    package: str
    question: str
    kind: str
    value: str


def stored(host: Host) -> list[Answer]:
    """Read the database's own files, which needs no debconf-utils."""
    kinds = {entry.get("Name"): entry.get("Type", "") for entry in _entries(host, "templates")}
    return [
        Answer(owner.strip(), entry["Name"], kinds.get(entry.get("Template"), ""), entry.get("Value", ""))
        for entry in (*_entries(host, "config"), *_entries(host, "passwords"))
        for owner in entry.get("Owners", "").split(",")
        if "Name" in entry
    ]


def store(host: Host, answers: Iterable[Answer]) -> None:
    lines = [" ".join(answer) for answer in answers]
    if any("\n" in line for line in lines):
        raise Error("a debconf answer cannot hold a line break")
    host.run(["debconf-set-selections"], stdin="".join(f"{line}\n" for line in lines))


def parse(text: str) -> list[Answer]:
    """Read the format of debconf-set-selections."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\\\n", "").split("\n")
    rows = [line.strip().split(None, 3) for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if short := next((row for row in rows if len(row) < 3), None):
        raise Error(f"`{' '.join(short)}` is not a debconf answer", hint="write: package question type value")
    return [Answer(*[*row, ""][:4]) for row in rows]


def _entries(host: Host, file: str) -> list[dict[str, str]]:
    try:
        text = host.files.text(f"/var/cache/debconf/{file}.dat") or ""
    except PermissionError:  # only root may read the passwords
        return []
    return [dict(line.split(": ", 1) for line in block.split("\n") if ": " in line) for block in text.split("\n\n")]


def as_text(value: Data) -> str:
    if isinstance(value, list):  # the choices of a multiselect
        return ", ".join(items(value))
    return str(value).lower() if isinstance(value, bool) else "" if value is None else text(value).rstrip("\n")


def read_answers(
    host: Host, url: str, template: str | None, context: dict[str, Data], saltenv: str | None = None
) -> list[Answer]:
    from natron.drivers.sources import contents

    return parse(contents(host, url, template, context, saltenv).text())
