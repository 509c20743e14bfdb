"""Files of `[section]` and `key = value` lines."""

from __future__ import annotations

from natron.drivers.files.documents import Document
from natron.drivers.files.ini import Ini
from natron.drivers.files.paths import Path
from natron.host import Host
from natron.util.data import Data

__all__ = ["get_ini", "get_option", "get_section", "remove_option", "remove_section", "set_option"]


def get_ini(host: Host, file_name: Path, separator: str = "=", encoding: str | None = None) -> dict[str, Data]:
    """Return all sections and options.

    Example: /etc/app.ini
    """
    _, ini = _load(host, file_name, separator, encoding)
    return {**ini.options(None), **{section: ini.options(section) for section in ini.sections()}}


def get_section(
    host: Host, file_name: Path, section: str, separator: str = "=", encoding: str | None = None
) -> dict[str, str]:
    """Return a section's options.

    Example: /etc/app.ini server
    """
    return _load(host, file_name, separator, encoding)[1].options(section)


def get_option(
    host: Host, file_name: Path, section: str | None, option: str, separator: str = "=", encoding: str | None = None
) -> str | None:
    """Return an option's value, or None.

    Example: /etc/app.ini server port
    """
    return _load(host, file_name, separator, encoding)[1].options(section or None).get(option)


def set_option(
    host: Host,
    file_name: Path,
    sections: Data = None,
    separator: str = "=",
    encoding: str | None = None,
    no_spaces: bool = False,
) -> dict[str, Data]:
    """Set options, and return what has changed.

    Example: /etc/app.ini '{server: {port: 8080}}'
    """
    document = Document.load(host, file_name, encoding)
    ini = Ini(document.text, separator)
    if changes := ini.update(sections or {}):
        document.save(host, ini.text(no_spaces=no_spaces))
    return changes


def remove_option(
    host: Host, file_name: Path, section: str | None, option: str, separator: str = "=", encoding: str | None = None
) -> str | None:
    """Remove an option, and return its value.

    Example: /etc/app.ini server debug
    """
    document, ini = _load(host, file_name, separator, encoding)
    if (old := ini.remove_option(section or None, option)) is not None:
        document.save(host, ini.text())
    return old


def remove_section(
    host: Host, file_name: Path, section: str, separator: str = "=", encoding: str | None = None
) -> dict[str, str] | None:
    """Remove a section, and return its options.

    Example: /etc/app.ini legacy
    """
    document, ini = _load(host, file_name, separator, encoding)
    if (old := ini.remove_section(section)) is not None:
        document.save(host, ini.text())
    return old


def _load(host: Host, path: str, separator: str, encoding: str | None) -> tuple[Document, Ini]:
    document = Document.load(host, path, encoding)
    return document, Ini(document.text, separator)
