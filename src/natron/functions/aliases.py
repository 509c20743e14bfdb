"""Mail aliases. The option `aliases.file` names another file than /etc/aliases."""

from __future__ import annotations

from natron.drivers.aliases import edited, get_target, has_target, list_aliases, load, save
from natron.host import Host

__all__ = ["get_target", "has_target", "list_aliases", "rm_alias", "set_target"]


def set_target(host: Host, alias: str, target: list[str]) -> bool:
    """Add an alias, or change its target.

    Example: root ops@example.com
    """
    if not has_target(host, alias, target):
        document = load(host)
        save(host, document, edited(document.text, alias, target))
    return True


def rm_alias(host: Host, alias: str) -> bool:
    """Remove an alias.

    Example: webmaster
    """
    if alias.lower() in map(str.lower, list_aliases(host)):
        document = load(host)
        save(host, document, edited(document.text, alias, None))
    return True
