"""Windows' system Path."""

from __future__ import annotations

import ntpath

from natron.host import Host, registry
from natron.host.environment.windows import KEYS, expand


def get_path(host: Host) -> list[str]:
    """Return the folders of the system's Path, as the registry has them."""
    value = KEYS["HKLM"].read("Path")
    return [folder for folder in (value.data if value else "").split(";") if folder]


def exists(host: Host, path: str) -> bool:
    """Return whether a folder is on the system's Path.

    Example: 'C:\\tools'
    """
    return bool(places(host, get_path(host), path))


def add(host: Host, path: str, index: int | None = None, rehash: bool = True) -> bool:
    """Put a folder on the system's Path.

    index: Its place, from 0; -1 is the end.
    rehash: Tell running programs.
    Example: 'C:\\tools'
    """
    return _store(with_folder(host, get_path(host), path, index), rehash)


def remove(host: Host, path: str, rehash: bool = True) -> bool:
    """Take a folder off the system's Path.

    Example: 'C:\\tools'
    """
    return _store(_without(host, get_path(host), path), rehash)


def places(host: Host, folders: list[str], path: str) -> list[int]:
    """Return where `path` is among `folders`, however either is spelt."""
    variables = host.environment.current()
    wanted, *plain = (ntpath.normcase(ntpath.normpath(expand(folder, variables))) for folder in (path, *folders))
    return [place for place, folder in enumerate(plain) if folder == wanted]


def with_folder(host: Host, folders: list[str], path: str, index: int | None) -> list[str]:
    found = places(host, folders, path)
    if found and index is None:
        return folders
    others = _without(host, folders, path)
    place = len(others) if index is None else index if index >= 0 else max(len(others) + 1 + index, 0)
    return [*others[:place], folders[found[0]] if found else ntpath.normpath(path), *others[place:]]


def _without(host: Host, folders: list[str], path: str) -> list[str]:
    found = places(host, folders, path)
    return [folder for place, folder in enumerate(folders) if place not in found]


def _store(folders: list[str], rehash: bool) -> bool:
    KEYS["HKLM"].write("Path", registry.Value(";".join(folders), "REG_EXPAND_SZ"))
    if rehash:
        registry.broadcast_change()
    return True
