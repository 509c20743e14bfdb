"""Read the grains, and change those that are kept in the grains file."""

from __future__ import annotations

from collections.abc import Mapping

from natron.errors import Error
from natron.host import Host
from natron.util import data
from natron.util.data import ABSENT, Data, traverse

__all__ = """
    append delkey delval equals fetch filter_by get has_value item items ls remove set_ setval setvals
""".split()

_IDENTIFYING = ("serialnumber", "domain", "fqdn", "id", "host", "localhost", "nodename")


def get(host: Host, key: Data, default: Data = "", delimiter: str = ":", ordered: bool = True) -> Data:
    """Return the value at a path, or the default.

    ordered: Mappings keep their order either way.
    Example: ip4_interfaces:lo
    """
    return traverse(host.grains, key, default, delimiter)


fetch = get


def item(host: Host, *keys: Data, default: Data = "", delimiter: str = ":", sanitize: bool = False) -> dict[Data, Data]:
    """Return the values at some paths, by path.

    sanitize: Hide the values that identify the host.
    Example: os osrelease
    """
    found = {key: traverse(host.grains, key, default, delimiter) for key in keys}
    return {key: "<hidden>" if sanitize and key in _IDENTIFYING else value for key, value in found.items()}


def items(host: Host, sanitize: bool = False) -> dict[str, Data]:
    """Return all grains.

    sanitize: Hide the values that identify the host.
    Example: sanitize=True
    """
    return {key: "<hidden>" if sanitize and key in _IDENTIFYING else value for key, value in host.grains.items()}


def ls(host: Host) -> list[str]:
    """Return the names of all grains."""
    return sorted(host.grains, key=str)


def has_value(host: Host, key: Data) -> bool:
    """Say whether a grain exists.

    Example: site:region
    """
    return traverse(host.grains, key, ABSENT) is not ABSENT


def equals(host: Host, key: Data, value: Data) -> bool:
    """Say whether a grain has a value, compared as text.

    Example: os Debian
    """
    return str(value) == str(get(host, key))


def filter_by(
    host: Host,
    lookup_dict: Data,
    grain: Data = "os_family",
    merge: Data = None,
    default: Data = "default",
    base: Data = None,
) -> Data:
    """Return the entry of a mapping whose key, a glob, matches a grain.

    merge: A mapping to lay over the entry.
    default: The key of the entry to use if none matches.
    base: The key of an entry to lay the chosen one over.
    Example: '{Debian: apache2, RedHat: httpd}'
    """
    return data.filter_by(lookup_dict, traverse(host.grains, grain, []), merge, default, base)


def setvals(host: Host, grains: Data, destructive: bool = False, refresh_pillar: bool = True) -> Data:
    """Set top-level grains in the grains file.

    destructive: Remove those whose value is null.
    Example: '{role: web, rack: 7}'
    """
    from natron.facts.stored import store

    if not isinstance(grains, Mapping):
        raise Error(f"grains.setvals takes a mapping, not {data.kind_of(grains)}")
    wanted = {name: ABSENT if destructive and value is None else value for name, value in grains.items()}
    store(host, wanted, refresh_pillar=refresh_pillar)
    return grains


def setval(host: Host, key: str, val: Data, destructive: bool = False, refresh_pillar: bool = True) -> Data:
    """Set one top-level grain in the grains file.

    Example: role web
    """
    return setvals(host, {key: val}, destructive, refresh_pillar)


def set_(
    host: Host, key: str, val: Data = "", force: bool = False, destructive: bool = False, delimiter: str = ":"
) -> dict[str, Data]:
    """Set the grain at a path, and return a result, a comment and the changes.

    force: Replace a list or mapping too.
    destructive: Remove the key if the value is null.
    Example: app:port 8080
    """
    from natron.facts.stored import edited, store

    wanted = ABSENT if destructive and val is None else val
    if traverse(host.grains, key, ABSENT, delimiter) == wanted:
        return {"comment": "Grain is already set", "changes": {}, "result": True}
    try:
        grains = edited(host, key, wanted, delimiter, force=force)
    except Error as error:
        host.retcode = 1
        return {"comment": f"{error.message}; {error.hint}", "changes": {}, "result": False}
    store(host, grains)
    changes = {name: None if value is ABSENT else value for name, value in grains.items()}
    return {"comment": "", "changes": changes, "result": True}


def delval(host: Host, key: str, destructive: bool = False, force: bool = False) -> dict[str, Data]:
    """Set a grain to null, or with `destructive` remove it.

    Example: role
    """
    return set_(host, key, None, force=force, destructive=destructive)


def delkey(host: Host, key: str, force: bool = False) -> dict[str, Data]:
    """Remove a grain from the grains file.

    Example: role
    """
    return delval(host, key, destructive=True, force=force)


def append(host: Host, key: str, val: Data, convert: bool = False, delimiter: str = ":") -> Data:
    """Add a value, or each of a list of values, to a grain that is a list.

    convert: Make a list of a grain that holds a single value.
    Example: roles web
    """
    current = get(host, key, [], delimiter)
    if convert and not isinstance(current, list):
        current = [] if current is None else [current]
    if not isinstance(current, list):
        return f"The key {key} is not a valid list"
    if val in current:
        return f"The val {val} was already in the list {key}"
    return _replace(host, key, current + (val if isinstance(val, list) else [val]), delimiter)


def remove(host: Host, key: str, val: Data, delimiter: str = ":") -> Data:
    """Take a value out of a grain that is a list.

    Example: roles web
    """
    current = get(host, key, [], delimiter)
    if not isinstance(current, list):
        return f"The key {key} is not a valid list"
    if val not in current:
        return f"The val {val} was not in the list {key}"
    return _replace(host, key, [each for each in current if each != val], delimiter)


def _replace(host: Host, key: str, value: Data, delimiter: str) -> Data:
    from natron.facts.stored import edited

    return setvals(host, edited(host, key, value, delimiter, force=True))
