"""macOS's preferences, through `defaults`. A write sets one key, and leaves the rest of its domain alone."""

from __future__ import annotations

import copy
import plistlib
from datetime import datetime, timedelta
from typing import NamedTuple

from natron.arguments import values
from natron.drivers.words import operand
from natron.errors import Error
from natron.host import Host
from natron.util.data import ABSENT, Data, plain

_EPOCH = datetime(2001, 1, 1)  # Apple's


def cast_value_to_vtype(host: Host, value: Data, vtype: str | None) -> Data:
    """Return a value as one of the types of a property list.

    Example: 1 bool
    """
    if vtype in (None, "dict", "dict-add", "array", "array-add"):
        value = [value] if vtype == "array-add" and not isinstance(value, list) else plain(value)
        if vtype and not isinstance(value, dict if vtype.startswith("dict") else list):
            raise Error(f"the value is not of the type {vtype}")
        return value
    casts = {"string": values.text, "float": values.number, "date": _date, "data": _data}
    casts |= dict.fromkeys(("int", "integer"), values.whole) | dict.fromkeys(("bool", "boolean"), values.flag)
    if vtype not in casts:
        raise Error(f"{vtype} is not a type", hint=f"use {', '.join(casts)}, array, array-add, dict or dict-add")
    return casts[vtype](value)


def _data(value: Data) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()


def _date(value: Data) -> datetime:
    if isinstance(value, (int, float)):
        return _EPOCH + timedelta(seconds=int(value))
    try:
        return datetime.strptime(str(value), "%Y-%m-%dT%H:%M:%SZ")
    except ValueError:
        raise Error(f"{value} is not a date", hint="write one such as 2030-01-31T12:00:00Z") from None


def as_xml(value: Data) -> str:
    """This also tells true from 1, which Python's `==` does not."""
    try:
        return plistlib.dumps(value).decode()
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"a property list cannot hold this value: {error}") from None


class Preference(NamedTuple):
    domain: str
    key: str
    below: list[str]  # the keys and indexes within its value
    user: str | None

    @classmethod
    def at(cls, domain: str, key: str, separator: str | None, user: str | None) -> Preference:
        first, *below = key.split(separator) if separator else [key]
        return cls("NSGlobalDomain" if domain in ("-g", "-globalDomain") else operand(domain), first, below, user)

    def whole(self, host: Host) -> Data:
        """Return the value of `key`, or ABSENT."""
        text = host.run(["defaults", "export", self.domain, "-"], user=self.user, harmless=True).stdout
        return plistlib.loads(text.encode(errors="surrogateescape")).get(self.key, ABSENT)

    def within(self, whole: Data) -> Data:
        for step in self.below:
            if isinstance(whole, list):
                whole = whole[_index(step)] if -len(whole) <= _index(step) < len(whole) else ABSENT
            else:
                whole = whole.get(step, ABSENT) if isinstance(whole, dict) else ABSENT
        return whole

    def replaced(self, whole: Data, value: Data) -> Data:
        return _replaced(whole, self.below, value)

    def store(self, host: Host, whole: Data) -> None:
        words = (
            ["delete", self.domain, self.key] if whole is ABSENT else ["write", self.domain, self.key, as_xml(whole)]
        )
        host.run(["defaults", *words], user=self.user, label=f"defaults {words[0]}")


def _index(step: str) -> int:
    if not step.removeprefix("-").isdecimal():
        raise Error(f"{step} is not an index, and the value there is an array")
    return int(step)


def _replaced(outer: Data, steps: list[str], value: Data) -> Data:
    if not steps:
        return value
    outer, step = {} if outer is ABSENT else copy.copy(outer), steps[0]
    if isinstance(outer, dict):
        outer[step] = _replaced(outer.get(step, ABSENT), steps[1:], value)
        return {key: each for key, each in outer.items() if each is not ABSENT}
    if not isinstance(outer, list) or not -len(outer) <= _index(step) <= len(outer):
        raise Error(f"the value has no place {step}")
    outer.append(ABSENT)
    index = _index(step) - (_index(step) < 0)
    outer[index] = _replaced(outer[index], steps[1:], value)
    return [each for each in outer if each is not ABSENT]


def combined(old: Data, new: Data, vtype: str | None) -> Data:
    """Return what `dict-add` and `array-add` make of a value. An array that has the items is left as it is."""
    if old is ABSENT or vtype not in ("dict-add", "array-add"):
        return new
    if not isinstance(old, type(new)):
        raise Error(f"the present value is not of a type that {vtype} can add to")
    if vtype == "dict-add":
        return {**old, **new}
    return [*old, *(item for item in new if as_xml(item) not in map(as_xml, old))]


def shown(value: Data) -> Data:
    """Return a value as plain data."""
    if isinstance(value, (dict, list)):
        return {key: shown(each) for key, each in value.items()} if isinstance(value, dict) else list(map(shown, value))
    if isinstance(value, datetime):
        return f"{value.isoformat()}Z"
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else None if value is ABSENT else value
