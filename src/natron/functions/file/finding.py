"""`file.find`."""

from __future__ import annotations

import glob
import os
import re
import shlex
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from natron.drivers.files.edits import regex
from natron.drivers.files.paths import Path, existing, parse_size, refuse_root
from natron.errors import Error, did_you_mean
from natron.host import Host, owners
from natron.util.data import Data

Test = Callable[[str, os.stat_result], object]

_TYPES = {
    stat.S_IFBLK: "b",
    stat.S_IFCHR: "c",
    stat.S_IFDIR: "d",
    stat.S_IFREG: "f",
    stat.S_IFLNK: "l",
    stat.S_IFIFO: "p",
    stat.S_IFSOCK: "s",
}
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_CRITERIA = ("name", "iname", "regex", "iregex", "type", "owner", "group", "size", "mtime", "grep")


def find(
    host: Host,
    path: Path,
    *flags: str,
    maxdepth: int | None = None,
    mindepth: int = 0,
    print: str | None = None,
    delete: Data = None,
    exec: str | None = None,
    **criteria: Data,
) -> list[Data]:
    """Return what lies at or below a path, which may be a glob, and meets all criteria.

    criteria: name, iname, regex, iregex, type, owner, group, size (such as +10m), mtime (such as +1w2d) and grep.
    A link is judged by what it leads to, and has the type `l` too. A regex with no `/` is for the name alone.
    print: What to return of each: any of path, name, size, type, mode, mtime, user, group and md5.
    delete: Delete those of these types; `f` by default. Here a link has only the type `l`.
    exec: Run this command for each, with {} for the path.
    Example: /var/log name='*.gz' mtime=+30d delete
    """
    if unknown := set(flags) - {"delete", "print"}:
        raise Error(f"{min(unknown)} is not an action of find")
    tests = [_test(host, key, str(value)) for key, value in criteria.items()]
    entries = (entry for top in sorted(glob.glob(path)) for entry in _entries(host, top, mindepth, maxdepth))
    found = [(each, info) for each, info in entries if all(test(each, info) for test in tests)]
    if delete or "delete" in flags:
        types = delete if isinstance(delete, str) else "f"
        found = [(each, info) for each, info in found if _has_type(existing(host, each, follow=False), types)]
    results = sorted(_printed(host, each, info, _words(print or "path")) for each, info in found)
    if exec:
        commands = ([word.replace("{}", each) for word in shlex.split(exec)] for each, _ in found)
        results = [f"{shlex.join(argv)}:\n{host.run(argv).stdout}" for argv in commands]
    if delete or "delete" in flags:
        for each, _ in sorted(found, reverse=True):
            refuse_root(host, each)
            host.files.remove(each)
    return results


def _entries(host: Host, top: str, shallowest: int, deepest: int | None) -> Iterator[tuple[str, os.stat_result]]:
    def depth(path: str) -> int:
        return path[len(top.rstrip(os.sep)) :].count(os.sep)

    if shallowest < 1 and (info := host.files.stat(top) or host.files.stat(top, follow=False)):
        yield top, info
    if deepest != 0:
        for path, info in host.files.walk(top, lambda folder: deepest is None or depth(folder) < deepest):
            if depth(path) >= shallowest:
                yield path, _followed(host, path, info)


def _followed(host: Host, path: str, info: os.stat_result) -> os.stat_result:
    if stat.S_ISLNK(info.st_mode):
        with suppress(OSError):  # out of reach, or a loop of links
            return host.files.stat(path) or info
    return info


def _test(host: Host, key: str, value: str) -> Test:
    if key in ("name", "iname"):
        fold = str.lower if key == "iname" else str
        globs = [fold(each.replace("[^", "[!")) for each in _alternatives(value)]
        return lambda path, info: any(fnmatchcase(fold(os.path.basename(path)), each) for each in globs)
    if key in ("regex", "iregex"):
        pattern = regex(value, re.IGNORECASE if key == "iregex" else 0)
        return lambda path, info: pattern.match(os.path.basename(path)) or ("/" in value and pattern.match(path))
    if key == "type":
        return lambda path, info: _has_type(info, value) or ("l" in value and host.files.link_target(path))
    if key == "owner":
        uids = {owners.ids(host, user, None)[0] for user in _words(value)}
        return lambda path, info: info.st_uid in uids
    if key == "group":
        gids = {owners.ids(host, None, group)[1] for group in _words(value)}
        return lambda path, info: info.st_gid in gids
    if key == "size":
        sign, size, unit = parse_size(value)
        lowest, highest = {"+": (size, float("inf")), "-": (0, size)}.get(sign, (size, size + unit - 1))
        return lambda path, info: lowest <= info.st_size <= highest
    if key == "mtime":
        if not re.fullmatch(r"[+-]?(\s*\d+[wdhms]?)+", value.lower()):
            raise Error(f"{value} is not an interval", hint="write it like +1w2d or -30m")
        parts = re.findall(r"(\d+)([wdhms]?)", value.lower())
        moment = time.time() - sum(int(number) * _SECONDS[unit or "d"] for number, unit in parts)
        return lambda path, info: (info.st_mtime >= moment) == value.startswith("-")
    if key == "grep":
        wanted = regex(value, re.MULTILINE)
        return lambda path, info: stat.S_ISREG(info.st_mode) and wanted.search(host.files.text(path) or "")
    raise Error(f"{key} is not a criterion of find", hint=did_you_mean(key, _CRITERIA))


def _alternatives(pattern: str) -> list[str]:
    group = re.search(r"\{([^{}]*)\}", pattern)
    if not group:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [each for word in group[1].split(",") for each in _alternatives(before + word + after)]


def _has_type(info: os.stat_result, types: str) -> bool:
    return "a" in types or _TYPES.get(stat.S_IFMT(info.st_mode), "?") in types


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _printed(host: Host, path: str, info: os.stat_result, fields: list[str]) -> Data:
    values: dict[str, Callable[[], Data]] = {
        "path": lambda: path,
        "name": lambda: os.path.basename(path),
        "size": lambda: info.st_size,
        "type": lambda: _TYPES.get(stat.S_IFMT(info.st_mode), "?"),
        "mode": lambda: info.st_mode & 0o777,
        "mtime": lambda: int(info.st_mtime),
        "user": lambda: owners.user_name(info.st_uid),
        "owner": lambda: owners.user_name(info.st_uid),
        "group": lambda: owners.group_name(info.st_gid),
        "md5": lambda: blob.digest("md5") if (blob := host.files.blob(path)) else "",
    }
    if unknown := set(fields) - values.keys():
        raise Error(f"find cannot print {min(unknown)}", hint=f"it can print {', '.join(values)}")
    printed = [values[field]() for field in fields]
    return printed[0] if len(printed) == 1 else printed
