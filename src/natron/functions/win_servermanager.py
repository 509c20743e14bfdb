"""The roles and features of Windows Server. The arguments are those of the states."""

from __future__ import annotations

from natron.drivers.accounts import names
from natron.drivers.windows import features
from natron.drivers.windows import restart as restarts
from natron.host import Host
from natron.plan import Report
from natron.util.data import Data

__all__ = ["install", "list_available", "list_installed", "remove"]


def list_available(host: Host) -> dict[str, str]:
    """Return the titles of all features, by name."""
    return {each.name: each.title for each in features.catalogue(host).values()}


def list_installed(host: Host) -> dict[str, str]:
    """Return the titles of the installed features, by name."""
    return {each.name: each.title for each in features.catalogue(host).values() if each.is_installed}


def install(
    host: Host,
    feature: Data,
    recurse: bool = False,
    restart: bool = False,
    source: str | None = None,
    exclude: Data = None,
) -> Report:
    """Install features, and return those that have changed.

    Example: Web-Server recurse=True
    """
    todo = features.to_install(host, names(feature), recurse, names(exclude))
    return _outcome(features.install(host, todo, source, restart) if todo else {})


def remove(host: Host, feature: Data, remove_payload: bool = False, restart: bool = False) -> Report:
    """Uninstall features, and return those that have changed.

    Example: Telnet-Client
    """
    todo = features.to_remove(host, names(feature), remove_payload)
    return _outcome(features.remove(host, todo, remove_payload, restart) if todo else {})


def _outcome(moved: Report) -> Report:
    return {"Success": True, "Features": moved, "RestartNeeded": restarts.is_noted()}
