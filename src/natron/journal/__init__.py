"""What each run changed, written down before it happened, so that it can be taken back.

A run's folder holds `log`, with one JSON record a line, and the earlier contents of files under their digests.
"""

from __future__ import annotations

import os
import stat
from typing import Any, Optional

from natron.host import Host
from natron.host.files import Files

FORMAT = 2  # the first lacks the runs' numbers, and all that `inspect` adds to a snapshot
LOG = "log"
LARGEST_HASHED = 256 << 20  # a larger file is known by its size and time

# What is at a path: its type and mode, uid, gid and mtime, and its digest, target or device. None: nothing.
Snapshot = Optional[dict[str, Any]]


def folder(host: Host) -> str:
    return os.path.join(host.folders.state, "journal")


def runs(host: Host) -> list[tuple[int, str]]:
    """Return the number and the ID of each run, latest first. An ID is a time, and clocks are set back."""
    return sorted(
        ((_number(os.path.join(folder(host), run)), run) for run in Files().names(folder(host))), reverse=True
    )


def _number(run_folder: str) -> int:
    import json

    try:
        with open(os.path.join(run_folder, LOG), "rb") as log:
            return int(json.loads(log.readline()).get("number", 0))
    except (OSError, ValueError):
        return 0


def own_places(host: Host) -> tuple[str, ...]:
    """Return how the paths begin that natron writes for itself, and that neither a plan nor an undo is about."""
    own = host.folders.cache, *(os.path.join(host.folders.state, name) for name in ("backups-1", "archive-members-1"))
    return tuple(os.path.realpath(each) + os.sep for each in own)


def snapshot(files: Files, path: str, *, contents: bool) -> Snapshot:
    """`path` has no link in its folders; if it has one by now, what was there is gone."""
    above = os.path.dirname(path)
    if files.resolve(above) != above or (info := files.stat(path, follow=False)) is None:
        return None
    found = {"mode": info.st_mode, "uid": info.st_uid, "gid": info.st_gid, "mtime": info.st_mtime}
    if stat.S_ISLNK(info.st_mode):
        return {**found, "target": files.link_target(path)}
    if stat.S_ISREG(info.st_mode) and contents and (blob := files.blob(path, info)):
        return {
            **found,
            "digest": blob.digest() if info.st_size <= LARGEST_HASHED else f"{info.st_size}@{info.st_mtime}",
        }
    return (
        {**found, "device": getattr(info, "st_rdev", 0)}
        if stat.S_ISCHR(info.st_mode) or stat.S_ISBLK(info.st_mode)
        else found
    )


def inspect(path: str, *, contents: bool) -> Snapshot:
    """Return a snapshot of the real file system with all else that an undo puts back."""
    from natron.host import metadata

    files = Files()
    info = files.stat(path, follow=False)  # first, as reading changes a time
    if not info or not (found := snapshot(files, path, contents=contents)):
        return None
    found.update(inode=f"{info.st_dev}:{info.st_ino}", links=info.st_nlink, times=[info.st_atime_ns, info.st_mtime_ns])
    return {**found, **carried._asdict()} if (carried := metadata.read(path)) else found


def same(one: Snapshot, other: Snapshot) -> bool:
    """Times and inodes do not count, nor what one side does not know."""
    if one is None or other is None:
        return one is other
    return all(one[key] == other[key] for key in one.keys() & other.keys() - {"mtime", "times", "inode", "links"})
