"""FreeBSD's sysrc."""

from __future__ import annotations

from natron.host import Host
from natron.util.data import Data


def get(
    host: Host, name: str | None = None, file: str | None = None, jail: str | None = None, includeDefaults: bool = False
) -> dict[str, dict[str, str]] | None:
    """Return settings by the file that they are in, or None if there are none.

    Example: name=sshd_enable
    """
    which = ["-i", "--", name] if name else ["-A" if includeDefaults else "-a"]
    found: dict[str, dict[str, str]] = {}
    for line in _sysrc(host, file, jail, "-v", *which).splitlines():
        path, key, value = [*line.split(": ", 2), "", ""][:3]
        found.setdefault(path, {})[key.removesuffix(":")] = value
    return found or None


def set_(
    host: Host, name: str, value: Data, file: str | None = None, jail: str | None = None
) -> dict[str, dict[str, str]] | None:
    """Set a setting, and return it as `get` does.

    Example: sshd_enable YES
    """
    _sysrc(host, file, jail, "--", f"{name}={as_text(value)}")
    return get(host, name, file, jail)


def remove(host: Host, name: str, file: str | None = None, jail: str | None = None) -> str:
    """Remove a setting.

    Example: sshd_enable
    """
    _sysrc(host, file, jail, "-x", "--", name)
    return f"{name} removed"


def _sysrc(host: Host, file: str | None, jail: str | None, *words: str) -> str:
    return host.run(["sysrc", *(["-f", file] if file else []), *(["-j", jail] if jail else []), *words]).stdout


def as_text(value: Data) -> str:
    return ("YES" if value else "NO") if isinstance(value, bool) else str(value)
