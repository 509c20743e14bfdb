"""Paths as users write them."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator

from natron.errors import Error
from natron.host import Host, links
from natron.util.data import Data

_SEPARATORS = os.sep + (os.altsep or "")


class Path(str):
    """An argument that names a file. `~` is the home folder."""

    @classmethod
    def parse(cls, value: Data) -> str:
        if isinstance(value, (list, dict, bool)) or "\0" in (text := str(value)):
            raise Error(f"{value!r} is not a path")
        return os.path.expanduser(text) if text.startswith("~") else text


class AbsPath(str):
    """An argument that names a file from the root. A slash at its end means nothing."""

    @classmethod
    def parse(cls, value: Data) -> str:
        if os.sep == "/" and type(value) is str and value[:1] == "/" and value[-1] != "/" and "\0" not in value:
            return value  # as nearly all are
        path = Path.parse(value)
        if not os.path.isabs(path):
            raise Error(f"{path or 'an empty name'} is not an absolute path")
        trimmed = path.rstrip(_SEPARATORS)
        return trimmed if os.path.isabs(trimmed) else path


def existing(host: Host, path: str, *, follow: bool = True) -> os.stat_result:
    info = host.files.stat(path, follow=follow)
    if info is None:
        raise Error(f"{path} does not exist")
    return info


def refuse_root(host: Host, path: str) -> None:
    """Keep a variable that came out empty from costing the whole machine."""
    real = host.files.resolve(path)
    if host.files.link_target(path) is None and os.path.dirname(real) == real:
        raise Error(f"refusing to remove or empty {path}, the root of the file system")


def refuse_needed(host: Host, doomed: Iterable[str], needed: Iterable[str]) -> None:
    """Refuse to remove or replace an entry that one of the `needed` paths ends at or leads through."""
    places = {_identity(host, path): path for path in doomed if host.files.exists(path, follow=False)}
    for path in needed if places else ():
        for step in _steps(host, path):
            if found := places.get(_identity(host, step)):
                raise Error(f"{path} is {found}, or is reached through it, and would be lost with it")


def _steps(host: Host, path: str, hops: int = 0) -> Iterator[str]:
    """Yield each entry that is passed on the way to the end of a path."""
    while path != (above := os.path.dirname(path)) and hops < links.LONGEST_CHAIN:
        if os.path.basename(path) not in (os.pardir, ""):
            yield path
        if target := host.files.link_target(path):
            hops += 1
            if host.files.exists(path):  # or else it may loop
                yield from _steps(host, os.path.join(host.files.resolve(above), target), hops)
        path = above


def _identity(host: Host, path: str) -> object:
    """A folder goes by its inode, which a bind mount shares. Another entry goes by its name in its folder."""
    info, above = host.files.stat(path, follow=False), host.files.stat(os.path.dirname(path) or os.curdir)
    if above and not above.st_ino:  # this file system has no inodes
        return os.path.normcase(os.path.join(host.files.resolve(os.path.dirname(path)), os.path.basename(path)))
    if info and stat.S_ISDIR(info.st_mode):
        return info.st_dev, info.st_ino
    return (above.st_dev, above.st_ino, os.path.normcase(os.path.basename(path))) if above else path


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def parse_size(text: str) -> tuple[str, int, int]:
    """Return the sign, the bytes and the unit of a size such as +10m."""
    found = re.fullmatch(r"([+-]?)(\d+)\s*([bkmgt]?)(?:i?b)?", text.strip().lower())
    if not found:
        raise Error(f"{text} is not a size", hint="write it like 512, 20k or 1g")
    unit = 1 << 10 * "bkmgt".index(found[3] or "b")
    return found[1], int(found[2]) * unit, unit
