"""The mail aliases."""

from __future__ import annotations

import re

from natron.drivers.files.documents import Document
from natron.drivers.files.edits import ended
from natron.drivers.words import filled
from natron.errors import Error
from natron.host import Host

# A line that begins with white space continues the one before, even across comments and empty lines.
_ENTRY = r'(?m)^("[^"\n]*"|[^\s#:][^:\n]*?)[ \t]*:(.*\n(?:(?:[ \t]*(?:#.*)?\n)*[ \t]+[^\s#].*\n)*)'
_COMMENT = r'(?<=\n)[ \t]*#.*|[ \t]+#[^"\n]*$'


def list_aliases(host: Host) -> dict[str, str]:
    """Return each alias with its target."""
    entries = re.findall(_ENTRY, ended(load(host).text))
    return {name: " ".join(re.sub(_COMMENT, "", target, flags=re.MULTILINE).split()) for name, target in entries}


def get_target(host: Host, alias: str) -> str:
    """Return the target of an alias, or "".

    Example: postmaster
    """
    return next((target for name, target in list_aliases(host).items() if name.lower() == alias.lower()), "")


def has_target(host: Host, alias: str, target: list[str]) -> bool:
    """Tell whether an alias has exactly this target, or list of targets.

    Example: postmaster root
    """
    return get_target(host, alias) == _joined(target)


def load(host: Host) -> Document:
    return Document.load(host, host.options.get("aliases.file") or "/etc/aliases")


def edited(text: str, alias: str, target: list[str] | None) -> str:
    line = "" if target is None else f"{alias}: {_joined(target)}\n"
    if line and not re.fullmatch(_ENTRY, line):
        raise Error(f"{alias!r} is not the name of an alias")
    text = ended(text)
    if alias.lower() not in (name.lower() for name, _ in re.findall(_ENTRY, text)):  # as mail servers compare them
        return text + line
    return re.sub(_ENTRY, lambda entry: line if entry[1].lower() == alias.lower() else entry[0], text)


def save(host: Host, document: Document, text: str) -> None:
    document.save(host, text)
    if host.which("newaliases"):  # The mail server reads a database that is built from the file.
        done = host.run(["newaliases"], check=False)
        if done.retcode:
            document.save(host, document.text)  # or the next run would take the alias for working
            raise Error(f"newaliases failed, so the aliases stay as they were: {done.stderr.strip()}")


def _joined(target: list[str]) -> str:
    targets = [each for each in target if each.strip()] or [""]
    return ", ".join(" ".join(filled("the target of an alias", each).split()) for each in targets)
