"""The table of file systems, as fstab(5) describes it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from natron.drivers.settings import with_line
from natron.drivers.words import filled
from natron.errors import Error

# One source of these types may well be mounted in several places.
_REPEATABLE = "none tmpfs ramfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs overlay"
_FIELDS = ("device", "name", "fstype", "opts", "dump", "pass_num")


class Entry(NamedTuple):
    device: str
    name: str
    fstype: str = "auto"
    opts: str = "defaults"
    dump: str = "0"
    pass_num: str = "0"

    @classmethod
    def read(cls, line: str) -> Entry | None:
        words = re.findall(r"[^ \t\r]+", re.sub(r"(^|[ \t])#.*", "", line))
        return cls(*map(unescape, words[:6])) if len(words) > 1 else None

    def line(self) -> str:
        options = self.opts.split(",")
        unread = {"device": self.fstype == "tmpfs", "name": self.fstype == "swap", "fstype": is_bind(options)}
        for field, value in zip(_FIELDS, self):
            if not value or value.endswith("\n"):
                raise Error(f"the {field} of an entry of fstab cannot be empty, or end in a line break")
            if not unread.get(field):
                filled(f"the {field} of an entry of fstab", value)
        for option in filter(str.strip, options):
            filled("a mount option", option)
        return "{}\t\t{}\t{}\t{}\t{} {}".format(*(re.sub(r"[ \t\r\n\\]|^#", _octal, value) for value in self))

    def plain(self) -> Entry:
        """Return what is the same however an entry is spelt."""
        device = self.device.replace('"', "") if "=" in self.device else self.device.rstrip("/") or "/"
        name = "none" if self.fstype == "swap" else self.name.rstrip("/") or "/"
        return self._replace(device=device, name=name, opts=",".join(sorted(self.opts.split(","))))


def _octal(found: re.Match[str]) -> str:
    return f"\\{ord(found[0]):03o}"


def unescape(field: str) -> str:
    return re.sub(r"\\([0-3][0-7]{2})", lambda found: chr(int(found[1], 8)), field)


def entries(text: str) -> list[Entry]:
    return [entry for entry in map(Entry.read, text.split("\n")) if entry]


def matches(text: str, wanted: Entry, match_on: Sequence[str]) -> list[Entry]:
    """Return the entries that stand for `wanted`. With `auto`, those for its place, or else one for its device."""

    def alike(*fields: str) -> list[Entry]:
        ours = wanted.plain()
        return [old for old in entries(text) if all(getattr(old.plain(), f) == getattr(ours, f) for f in fields)]

    if list(match_on) != ["auto"]:
        if not match_on or not set(match_on) <= set(_FIELDS):
            raise Error(f"match_on takes auto, or any of {', '.join(_FIELDS)}")
        return alike(*match_on)
    if wanted.plain().name == "none":
        return alike("device")
    if wanted.fstype in _REPEATABLE.split() or is_bind(wanted.opts.split(",")):
        return alike("name")
    moved = alike("device")
    return alike("name") or (moved if len(moved) == 1 else [])


def is_bind(options: Sequence[str]) -> bool:
    return "bind" in options or "rbind" in options


def with_entry(text: str, wanted: Entry, match_on: Sequence[str], *, keep: bool = False) -> tuple[str, str]:
    """Return the new text, and Salt's word for what happened: new, change or present."""
    old = matches(text, wanted, match_on)
    if old and (keep or any(entry.plain() == wanted.plain() for entry in old)):
        return text, "present"
    return with_line(text, lambda line: Entry.read(line) in old[:1], wanted.line()), "change" if old else "new"


def without(text: str, name: str, device: str | None) -> str:
    if not name:
        raise Error("the mount point cannot be empty")
    wanted = Entry(device or "", name).plain()

    def is_meant(line: str) -> bool:
        entry = Entry.read(line)
        if entry is None or (device and entry.plain().device != wanted.device):
            return False
        return wanted.name in (entry.name, entry.plain().name)

    return with_line(text, is_meant, None)
