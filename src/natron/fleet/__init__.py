"""Masters and minions on NATS. docs/fleet-design.md explains how the parts fit."""

from __future__ import annotations

from natron.errors import Error

DEFAULT_PORT = 4505


def require_libraries() -> None:
    from importlib.util import find_spec

    if not all(find_spec(name) for name in ("nats", "msgspec", "cryptography")):
        raise Error("masters and minions need Python 3.11 and some more packages", hint="install natron[fleet]")
