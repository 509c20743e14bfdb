"""The environment variables that this run starts programs with."""

from __future__ import annotations

from natron.drivers.environ import get, items, setenv, setval
from natron.host import Host
from natron.util.data import Data

__all__ = ["get", "has_value", "item", "items", "refresh", "setenv", "setval"]


def has_value(host: Host, key: str, value: str | None = None) -> bool:
    """Return whether a variable is set, or is set to this value.

    Example: LANG C.UTF-8
    """
    found = get(host, key, None)
    return found is not None and value in (None, found)


def item(host: Host, keys: list[str], default: Data = "") -> dict[str, Data]:
    """Return several variables.

    Example: '[HOME, PATH]'
    """
    return {key: get(host, key, default) for key in keys}


def refresh(host: Host) -> dict[str, Data]:
    """Evaluate the login environment anew, and return the variables that changed."""
    before = host.environment.current()
    host.environment.refresh()
    after = host.environment.current()
    return {key: after.get(key) for key in {**before, **after} if before.get(key) != after.get(key)}
