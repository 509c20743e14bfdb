"""Extended attributes, on macOS."""

from __future__ import annotations

import os
from functools import partial

from natron.drivers.macos import xattr
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import change

__all__ = ["delete", "exists"]


def exists(host: Host, name: str, *, attributes: list[str]) -> Plan:
    """Keep attributes on a file.

    attributes: Each is `NAME=VALUE`. A value that begins with 0x is in hexadecimal.
    Example: {name: /srv/report, attributes: [com.example.owner=ada]}
    """
    if not host.files.exists(name):
        yield Missing(name, hint="require the state that makes it", is_path=True)
    have = _names(host, name)
    for attribute in attributes:
        key, equals, text = attribute.partition("=")
        if not equals:
            raise Error(f"{attribute} has no value", hint="write NAME=VALUE")
        new = xattr.as_bytes(text.removeprefix("0x"), text.startswith("0x"))
        if (old := xattr.value(host, name, key) if key in have else None) != new:
            act = partial(xattr.write, host, name, key, new)
            yield change(f"set {key} on {name}", act, {key: text}, undo=_undo(name, key, old))


def delete(host: Host, name: str, *, attributes: list[str]) -> Plan:
    """Keep attributes off a file.

    Example: {name: /Applications/Tool.app, attributes: [com.apple.quarantine]}
    """
    if not host.files.exists(name):
        yield Missing(name, hint="require the state that makes it", is_path=True)
    for key in filter(attributes.__contains__, _names(host, name)):
        back = _undo(name, key, xattr.value(host, name, key))
        yield change(f"remove {key} from {name}", partial(xattr.delete, host, name, key), {key: "delete"}, undo=back)


def _names(host: Host, path: str) -> list[str]:
    return xattr.names(host, path) if os.path.exists(path) else []  # it may be only planned


def _undo(path: str, key: str, old: bytes | None) -> Undo:
    state, attribute = ("xattr.delete", key) if old is None else ("xattr.exists", f"{key}=0x{old.hex()}")
    return Undo(path, f"attribute {key}", state, before_files=True, arguments={"attributes": [attribute]})
