"""Extended attributes, on macOS. With `hex`, a value is in hexadecimal."""

from __future__ import annotations

from natron.drivers.macos import xattr
from natron.drivers.words import operand
from natron.host import Host

__all__ = ["clear", "delete", "list_", "read", "write"]


def list_(host: Host, path: str, *, hex: bool = False) -> dict[str, str]:
    """Return a file's attributes.

    Example: /Applications/Tool.app
    """
    return {name: read(host, path, name, hex=hex) for name in xattr.names(host, path)}


def read(host: Host, path: str, attribute: str, *, hex: bool = False) -> str:
    """Return an attribute.

    Example: /Applications/Tool.app com.apple.quarantine
    """
    data = xattr.value(host, path, attribute)
    return data.hex(" ").upper() if hex else data.decode(errors="replace")


def write(host: Host, path: str, attribute: str, value: str, *, hex: bool = False) -> bool:
    """Set an attribute.

    Example: /srv/report com.example.owner ada
    """
    xattr.write(host, path, attribute, xattr.as_bytes(value, hex))
    return True


def delete(host: Host, path: str, attribute: str) -> bool:
    """Remove an attribute.

    Example: /Applications/Tool.app com.apple.quarantine
    """
    xattr.delete(host, path, attribute)
    return True


def clear(host: Host, path: str) -> bool:
    """Remove all of a file's attributes.

    Example: /Applications/Tool.app
    """
    host.run(["xattr", "-c", operand(path)])
    return True
