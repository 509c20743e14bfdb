"""The beacon that has Linux tell of changes to files."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import translate
from typing import NamedTuple

from natron.arguments.values import flag
from natron.beacons import Event, Polls, mapping
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data, as_list

_MASK_WORDS = (
    *("access", "attrib", "close_nowrite", "close_write", "create", "delete", "delete_self", "modify", "move_self"),
    *("moved_from", "moved_to", "open", "unmount", "dont_follow", "excl_unlink", "oneshot", "onlydir"),
)


class Rule(NamedTuple):
    mask: list[str]
    recurse: bool
    auto_add: bool
    exclude: list[re.Pattern[str]]

    @classmethod
    def parse(cls, path: str, value: Data) -> Rule:
        options = mapping(value, path, cls._fields)
        mask = [str(word) for word in as_list(options.get("mask") or ["create", "delete", "modify"])]
        for word in set(mask).difference(_MASK_WORDS):
            raise Error(f"{word} is not a word of a mask", hint=did_you_mean(word, _MASK_WORDS))
        if not os.path.isabs(path) or "\0" in path:
            raise Error(f"{path!r} is not an absolute path")
        exclude = [pattern for each in as_list(options.get("exclude") or []) for pattern in _patterns(each)]
        return cls(mask, flag(options.get("recurse")), flag(options.get("auto_add")), exclude)


class Rules(dict[str, Rule]):
    @classmethod
    def parse(cls, value: Data) -> Rules:
        return cls({path: Rule.parse(path, rule) for path, rule in mapping(value, "files").items()})


def inotify(host: Host, *, files: Rules, coalesce: bool = False) -> Polls:
    if sys.platform != "linux":
        raise Error("the inotify beacon needs Linux")
    watches = _Watches(host, files)
    with watches.kernel:
        while True:
            events = list(watches.read())
            watches.renew()
            yield list({tuple(event.values()): event for event in events}.values()) if coalesce else events


class _Watches:
    def __init__(self, host: Host, rules: Rules) -> None:
        from inotify_simple import INotify, flags

        self.kernel, self._flags = INotify(), flags
        self._host, self._rules = host, rules
        self._masks = {root: sum(flags[word.upper()] for word in set(rule.mask)) for root, rule in rules.items()}
        self._paths: dict[int, dict[str, str]] = {}  # by watch, and then by the root of each rule that shares it
        self._roots: dict[str, int | None] = {}

    def renew(self) -> None:
        """Watch what is at each rule's path now. The kernel follows a file that is moved, and drops a deleted one."""
        for root, rule in self._rules.items():
            if (watch := self._add(root, root)) != self._roots.get(root):
                self._roots[root] = watch
                self._drop(root, but=watch)
                if watch and rule.recurse:
                    self._add_below(root, root)

    def read(self) -> Iterator[Event]:
        flags = self._flags
        for watch, mask, _, name in self.kernel.read(timeout=0):
            if mask & flags.Q_OVERFLOW:
                self._host.log("warning", "files have changed faster than the inotify beacon could tell")
            for root, watched in list(self._paths.get(watch, {}).items()):
                rule, path = self._rules[root], os.path.join(watched, name) if name else watched
                if rule.auto_add and mask & flags.ISDIR and mask & (flags.CREATE | flags.MOVED_TO):
                    self._add(root, path)
                    self._add_below(root, path)
                wanted = self._masks[root] | flags.IGNORED * (watched == root)  # as when an editor replaces the file
                if mask & wanted and not any(pattern.search(path) for pattern in rule.exclude):
                    change = "|".join(f"IN_{flag.name}" for flag in flags.from_mask(mask))
                    yield {"tag": root, "path": path, "change": change}
            if mask & flags.IGNORED:
                self._paths.pop(watch, None)

    def _add(self, root: str, path: str) -> int | None:
        flags = self._flags
        for_new_folders = (flags.CREATE | flags.MOVED_TO) * self._rules[root].auto_add
        try:
            watch: int = self.kernel.add_watch(path, self._masks[root] | for_new_folders | flags.MASK_ADD)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            hint = "if the disk is not full, raise the sysctl fs.inotify.max_user_watches"
            self._host.warn(Error(f"cannot watch all of {root}: {error.strerror}", hint=hint))
            return None
        self._paths.setdefault(watch, {})[root] = path
        return watch

    def _add_below(self, root: str, top: str) -> None:
        for parent, folders, _ in os.walk(top):
            for path in (os.path.join(parent, folder) for folder in folders):
                if not os.path.islink(path):
                    self._add(root, path)

    def _drop(self, root: str, but: int | None) -> None:
        for watch, paths in list(self._paths.items()):
            if watch != but and paths.pop(root, "") and not paths:
                del self._paths[watch]
                with suppress(OSError):
                    self.kernel.rm_watch(watch)


def _patterns(exclusion: Data) -> Iterator[re.Pattern[str]]:
    """An exclusion is the start of a path, a glob, or `EXPRESSION: {regex: true}`."""
    for text, options in mapping({exclusion: {}} if isinstance(exclusion, str) else exclusion, "exclude").items():
        plain = "^" + (translate(text) if "*" in text else re.escape(text))
        try:
            yield re.compile(text if mapping(options, text, ("regex",)).get("regex") else plain)
        except re.error as error:
            raise Error(f"{text!r} is not a regular expression: {error.msg}") from None
