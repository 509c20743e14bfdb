"""Keep grains in the grains file."""

from __future__ import annotations

from functools import partial

from natron.errors import Error
from natron.facts.stored import edited, grains_file, store
from natron.host import Host
from natron.plan import Change, Missing, Plan, Report
from natron.util.data import ABSENT, Data, kind_of, traverse

__all__ = ["absent", "append", "exists", "list_absent", "list_present", "present"]


def present(host: Host, name: str, *, value: Data, delimiter: str = ":", force: bool = False) -> Plan:
    """Keep a grain at a value.

    force: Replace a list or mapping too.
    Example: {name: "app:port", value: 8080}
    """
    current = traverse(host.grains, name, ABSENT, delimiter)
    if current != value:
        grains = edited(host, name, value, delimiter, force=force)
        expected = {"new": name} if current is ABSENT else {"changed": {name: value}}
        yield _change(host, f"set the grain {name}", grains, expected, grains)


def absent(host: Host, name: str, *, destructive: bool = False, delimiter: str = ":", force: bool = False) -> Plan:
    """Keep a grain null, or with `destructive` keep it out of the grains file.

    force: Clear a list or mapping too.
    Example: {name: role, destructive: true}
    """
    current = traverse(host.grains, name, ABSENT, delimiter)
    if current is ABSENT or (current is None and not destructive):
        return
    grains = edited(host, name, ABSENT if destructive else None, delimiter, force=force)
    report: Report = {"deleted": name} if destructive else {"grain": name, "value": None}
    yield _change(host, f"{'remove' if destructive else 'clear'} the grain {name}", grains, report)


def exists(host: Host, name: str, *, delimiter: str = ":") -> Plan:
    """Fail unless a grain exists.

    Example: {name: role}
    """
    if traverse(host.grains, name, ABSENT, delimiter) is ABSENT:
        yield Missing(f"the grain {name}")


def list_present(host: Host, name: str, *, value: Data, delimiter: str = ":") -> Plan:
    """Keep a value, or each of a list of values, in a grain that is a list.

    Example: {name: roles, value: [web, cache]}
    """
    current = _list(host, name, delimiter)
    if new := _new(value, current):
        grains = _with_list(host, name, current + new, delimiter)
        yield _change(host, f"add {_shown(new)} to the grain {name}", grains, {"new": {name: current + new}})


def list_absent(host: Host, name: str, *, value: Data, delimiter: str = ":") -> Plan:
    """Keep a value, or each of a list of values, out of a grain that is a list.

    Example: {name: roles, value: db}
    """
    current = _list(host, name, delimiter)
    if unwanted := [each for each in _values(value) if each in current]:
        grains = edited(host, name, [each for each in current if each not in unwanted], delimiter, force=True)
        yield _change(host, f"take {_shown(unwanted)} out of the grain {name}", grains, {"deleted": unwanted})


def append(host: Host, name: str, *, value: Data, convert: bool = False, delimiter: str = ":") -> Plan:
    """Keep a value in a list that the grain already is.

    convert: Make a list of a grain that holds a single value.
    Example: {name: roles, value: web}
    """
    current = traverse(host.grains, name, ABSENT, delimiter)
    if current is ABSENT:
        yield Missing(f"the grain {name}", hint="grains.list_present creates it")
    held = _values(current) if convert and current not in (ABSENT, None) else _list(host, name, delimiter)
    if new := _new(value, held):
        grains = _with_list(host, name, held + new, delimiter)
        yield _change(host, f"add {_shown(new)} to the grain {name}", grains, {"added": value})


def _change(host: Host, summary: str, grains: Report, expected: Report, report: Report | None = None) -> Change:
    return Change(summary, partial(_store, host, grains, report), expected, (grains_file(host),))


def _store(host: Host, grains: Report, report: Report | None) -> Report | None:
    store(host, grains)
    return report


def _list(host: Host, name: str, delimiter: str) -> list[Data]:
    current = traverse(host.grains, name, None, delimiter)
    if current in (None, "", {}):
        return []
    if not isinstance(current, list):
        raise Error(f"the grain {name} holds {kind_of(current)}, not a list")
    return current


def _with_list(host: Host, name: str, values: list[Data], delimiter: str) -> Report:
    """The grain itself may be replaced, but not a single value on the way to it."""
    return edited(host, name, values, delimiter, force=traverse(host.grains, name, ABSENT, delimiter) is not ABSENT)


def _new(value: Data, held: list[Data]) -> list[Data]:
    values = _values(value)
    return [each for at, each in enumerate(values) if each not in held and each not in values[:at]]


def _values(value: Data) -> list[Data]:
    return value if isinstance(value, list) else [value]


def _shown(values: list[Data]) -> str:
    return ", ".join(map(str, values))
