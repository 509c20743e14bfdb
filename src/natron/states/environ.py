"""Environment variables for the states that follow."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from natron.drivers import environ
from natron.host import Host
from natron.plan import Change, Plan
from natron.util.data import Data

__all__ = ["setenv"]


def setenv(
    host: Host,
    name: str,
    *,
    value: Data,
    false_unsets: bool = False,
    clear_all: bool = False,
    update_minion: bool = False,
    permanent: Data = False,
) -> Plan:
    """Set a variable, or a mapping of them, for the rest of the run.

    false_unsets: The value False removes a variable; otherwise it makes it empty.
    clear_all: Empty, or with `false_unsets` remove, all the others.
    update_minion: Later runs in this process get them too.
    permanent: On Windows, also write the user's registry, or with `HKLM` the system's.
    Example: {name: STAGE, value: blue}
    """
    given = {str(key): each for key, each in value.items()} if isinstance(value, Mapping) else {name: value}
    wanted = {**(dict.fromkeys(environ.items(host), False) if clear_all else {}), **given}
    values = {key: environ.as_value(key, each, false_unsets) for key, each in wanted.items()}
    hive = environ.permanent_hive(permanent)
    todo = {
        key: new
        for key, new in values.items()
        if environ.get(host, key, None) != new or (hive and key in given and _stored(hive, key) != new)
    }
    if todo:
        apply = partial(environ.setenv, host, given, false_unsets, clear_all, update_minion, permanent)
        yield Change(f"set {', '.join(todo)}", lambda: {key: new for key, new in apply().items() if key in todo}, todo)


def _stored(hive: str, name: str) -> Data:
    from natron.host.environment.windows import KEYS

    value = KEYS[hive].read(name)
    return value.data if value else None
