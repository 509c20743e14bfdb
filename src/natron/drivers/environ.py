"""The run's environment variables."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def get(host: Host, key: str, default: Data = "") -> Data:
    """Return a variable's value.

    Example: PATH
    """
    return host.environment.current().get(key.upper() if sys.platform == "win32" else key, default)


def items(host: Host) -> dict[str, str]:
    """Return all variables."""
    return host.environment.current()


def setval(host: Host, key: str, val: Data, false_unsets: bool = False, permanent: Data = False) -> str | None:
    """Set a variable for the rest of the run, and return its value.

    false_unsets: The value False removes the variable; otherwise it makes it empty.
    permanent: On Windows, also write the user's registry, or with `HKLM` the system's.
    Example: STAGE blue
    """
    value = as_value(key, val, false_unsets)
    if hive := permanent_hive(permanent):
        from natron.host.environment.windows import store

        store(hive, key, value)
    host.environment.set(key, value)
    return value


def setenv(
    host: Host,
    environ: Data,
    false_unsets: bool = False,
    clear_all: bool = False,
    update_minion: bool = False,
    permanent: Data = False,
) -> dict[str, str | None]:
    """Set several variables for the rest of the run, and return their values.

    clear_all: Empty, or with `false_unsets` remove, all the others.
    update_minion: Later runs in this process get them too.
    Example: '{STAGE: blue}'
    """
    if not isinstance(environ, Mapping):
        raise Error("expected a mapping of names to values")
    others = [key for key in host.environment.current() if key not in environ] if clear_all else []
    values = {key: setval(host, key, False, false_unsets) for key in others}
    values.update({str(key): setval(host, str(key), value, false_unsets, permanent) for key, value in environ.items()})
    if update_minion:
        host.environment.hand_on(values)
    return values


def as_value(key: str, value: Data, false_unsets: bool) -> str | None:
    if not key or "=" in key:
        raise Error(f"{key!r} is not the name of a variable")
    if value is False:
        return None if false_unsets else ""
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise Error(f"the value of {key} must be text or False", hint="put it in quotes")
    return str(value)


def permanent_hive(permanent: Data) -> str | None:
    return None if not permanent or sys.platform != "win32" else "HKLM" if permanent == "HKLM" else "HKCU"
