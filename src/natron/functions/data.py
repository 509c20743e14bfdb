"""Values that this host keeps from one run to the next, in its private state folder."""

from __future__ import annotations

from collections.abc import Mapping

from natron.arguments.command_line import parse_value
from natron.engine.stored import Stored
from natron.host import Host
from natron.util.data import Data

__all__ = ["cas", "clear", "dump", "get", "has_key", "items", "keys", "load", "pop", "update", "values"]


def _store(host: Host) -> Stored:
    return Stored(host, "data")


def load(host: Host) -> dict[Data, Data]:
    """Return all that is stored."""
    return _store(host).read()


def items(host: Host) -> dict[Data, Data]:
    """Do as `data.load` does."""
    return load(host)


def keys(host: Host) -> list[Data]:
    """Return the keys."""
    return list(load(host))


def values(host: Host) -> list[Data]:
    """Return the values."""
    return list(load(host).values())


def get(host: Host, key: Data, default: Data = None) -> Data:
    """Return a key's value, or for a list of keys the values of those that are there.

    Example: release
    """
    stored = load(host)
    return [stored[each] for each in key if each in stored] if isinstance(key, list) else stored.get(key, default)


def has_key(host: Host, key: Data) -> bool:
    """Tell whether a key is there.

    Example: release
    """
    return key in load(host)


def update(host: Host, key: Data, value: Data) -> bool:
    """Store a value.

    Example: release 1.2.0
    """
    with _store(host).editing() as stored:
        stored[key] = value
    return True


def cas(host: Host, key: Data, value: Data, old_value: Data) -> bool:
    """Store a value only if the key has the old one, in one step, and tell whether it had.

    Example: release 1.2.1 1.2.0
    """
    with _store(host).editing() as stored:
        if agrees := key in stored and stored[key] == old_value:
            stored[key] = value
    return bool(agrees)


def pop(host: Host, key: Data, default: Data = None) -> Data:
    """Remove a key, and return its value.

    Example: release
    """
    with _store(host).editing() as stored:
        return stored.pop(key, default)


def dump(host: Host, new_data: Data) -> bool:
    """Replace all that is stored. Return False, and store nothing, if it is no mapping.

    Example: '{release: 1.2.0}'
    """
    given = parse_value(new_data) if isinstance(new_data, str) else new_data
    if not isinstance(given, Mapping):
        return False
    with _store(host).editing() as stored:
        stored.clear()
        stored.update(given)
    return True


def clear(host: Host) -> bool:
    """Remove all that is stored."""
    _store(host).write({})
    return True
