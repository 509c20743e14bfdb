"""Mail aliases."""

from __future__ import annotations

from functools import partial

from natron.drivers import aliases
from natron.host import Host
from natron.plan import Change, Plan
from natron.states.file.steps import change

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, target: list[str]) -> Plan:
    """Keep an alias with one target or several.

    Example: {name: root, target: ops@example.com}
    """
    if not aliases.has_target(host, name, target):
        yield _edit(host, f"send the mail for {name} to {', '.join(target)}", name, target)


def absent(host: Host, name: str) -> Plan:
    """Remove an alias.

    Example: {name: webmaster}
    """
    if name.lower() in map(str.lower, aliases.list_aliases(host)):
        yield _edit(host, f"remove the alias {name}", name, None)


def _edit(host: Host, summary: str, name: str, target: list[str] | None) -> Change:
    document = aliases.load(host)
    save = partial(aliases.save, host, document, aliases.edited(document.text, name, target))
    return change(summary, save, {"alias": name}, document.path, predicted={})
