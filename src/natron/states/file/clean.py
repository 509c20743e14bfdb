"""What `clean` removes from a folder."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate

from natron.drivers.files.edits import regex
from natron.drivers.files.paths import refuse_root
from natron.host import Host


def matcher(patterns: list[str] | None) -> Callable[[str], bool]:
    """Return a test for globs, and for regular expressions that are marked with `E@`."""
    tests = [
        regex(each[2:]).search if each.startswith("E@") else regex(translate(each)).match for each in patterns or ()
    ]
    return lambda path: any(test(path) for test in tests)


def strays(host: Host, folder: str, ours: Iterable[str], exclude_pat: list[str] | None) -> list[str]:
    """Return the topmost entries below `folder` that are not ours, excluded, or named by a required file state."""
    refuse_root(host, folder)
    real = os.path.join(host.files.resolve(folder), "")
    start = len(os.path.join(folder, ""))

    def within(places: Iterable[str]) -> set[str]:
        return {os.path.join(folder, place[len(real) :]) for place in places if place.startswith(real)}

    named = (str(low["name"]) for low in host.current.required if low.get("state") == "file")
    required, excluded = within(place for name in named for place in _places(host, name)), matcher(exclude_pat)

    def is_spared(path: str) -> bool:
        return path in required or excluded(path[start:].replace(os.sep, "/"))

    entries = dict(host.files.walk(folder, lambda path: not is_spared(path)))
    kept = {folder}
    for path in (*ours, *required, *within(_links_to(host, folder)), *filter(is_spared, entries)):
        while path not in kept and len(path) >= start:
            kept.add(path)
            path = os.path.dirname(path)
    return [path for path in entries if path not in kept and os.path.dirname(path) in kept]


def with_contents(host: Host, path: str) -> list[str]:
    info = host.files.stat(path, follow=False)
    return [path, *(inner for inner, _ in host.files.walk(path))] if info and stat.S_ISDIR(info.st_mode) else [path]


def _links_to(host: Host, path: str) -> Iterator[str]:
    """Yield the links on the way to a folder. If one lies in that folder, to remove it would cut the cleaning short."""
    while path != (above := os.path.dirname(path)):
        if target := host.files.link_target(path):
            yield (place := _places(host, path)[0])
            yield from _links_to(host, os.path.join(os.path.dirname(place), target))
        path = above


def _places(host: Host, name: str) -> tuple[str, str]:
    """Return the real place of an entry and of what it leads to, since /etc and /private/etc may be one."""
    above, last = os.path.split(os.path.normpath(os.path.expanduser(name)))
    return os.path.join(host.files.resolve(above), last), host.files.resolve(name)
