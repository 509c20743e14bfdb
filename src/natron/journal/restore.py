"""The changes that put a run's files back as they were."""

from __future__ import annotations

import os
import stat
from collections import Counter
from functools import partial
from typing import Any

from natron import journal
from natron.errors import Error
from natron.host import Host, atomic_write
from natron.host.files import Blob
from natron.host.metadata import LOCKS, Metadata
from natron.host.owners import group_name, octal, user_name
from natron.journal import Snapshot
from natron.journal.hardlinks import Survivors
from natron.journal.reader import PastRun
from natron.plan import Change, Diff, Report


class Restoration:
    """Unless it is forced, it leaves alone the paths in `moved`, which something else has changed since."""

    def __init__(self, host: Host, run: PastRun, *, force: bool) -> None:
        self._host = host
        self._run = run
        self.left: list[str] = []  # what cannot be put back
        for folder in {os.path.dirname(path) for path in run.before.keys() - run.after.keys()}:  # where it was killed
            names = host.files.names(folder) if os.path.isdir(folder) else []
            run.before.update(
                (os.path.join(folder, name), None) for name in names if name.startswith(atomic_write.PREFIX)
            )
        current = {path: journal.inspect(path, contents=run.knows_contents(path)) for path in sorted(run.before)}
        self._now = {path: now for path, now in current.items() if self._differs(path, now)}
        self.moved = [] if force else [path for path, now in self._now.items() if run.has_moved(path, now)]
        for path in self.moved:
            self.left.append(f"{path} has been changed since the run wrote it")
            del self._now[path]
        self._survivors = Survivors()
        self._twins: dict[str, str] = {}  # for each file that had several names, one to link the others to
        self._known_names = Counter(was.get("inode") for was in run.before.values() if was)
        self._remade: dict[str, dict[str, Any]] = {}

    def changes(self) -> list[tuple[str, Change]]:
        """Return each change with its path: removals from the bottom up, then the rest from the top down."""
        wanted = {path: self._run.before[path] for path in self._now if self._can_restore(path)}
        lost = {_contents(self._run.before[path]) for path in self._now.keys() - wanted.keys()} - {""}
        for path in [path for path in wanted if _contents(self._now[path]) in lost]:  # the run moved it here
            self.left.append(f"{path} may be the only copy of contents that did not fit into the journal")
            del wanted[path]
        removed: dict[str, None] = {}
        for path in sorted(wanted, key=_depth, reverse=True):
            now, was = self._now[path], wanted[path]
            if now and not (was and (_type(was), was.get("device")) == (_type(now), now.get("device"))):
                inside = self._host.files.names(path) if _type(now) == stat.S_IFDIR else ()
                if all(os.path.join(path, name) in removed for name in inside):
                    removed[path] = None
                else:
                    self.left.append(f"the folder {path} holds files that the run did not write there")
                    del wanted[path]
        removals = [
            (path, Change(f"remove {path}", partial(self._remove, path), {"removed": path})) for path in removed
        ]
        restored = [(path, was) for path in sorted(wanted, key=_depth) if (was := wanted[path])]
        return removals + [
            (path, self._restoring(path, was, None if path in removed else self._now[path])) for path, was in restored
        ]

    def _differs(self, path: str, now: Snapshot) -> bool:
        was = self._run.before[path]
        if not (was and now and journal.same(now, was)):
            return not journal.same(now, was)
        return self._relinked(path, was, now) or self._retimed(path, was, now)

    def _relinked(self, path: str, was: dict[str, Any], now: dict[str, Any]) -> bool:
        """Tell whether the run has joined this name to another file, or parted it from its own."""
        shared = _type(was) == stat.S_IFREG and max(was.get("links", 1), now["links"]) > 1
        return shared and self._run.altered(path, "inode") and was["inode"] != now["inode"]

    def _retimed(self, path: str, was: dict[str, Any], now: dict[str, Any]) -> bool:
        """Tell whether the time is still the one that the run gave it."""
        return self._run.altered(path, "mtime") and now["mtime"] == (self._run.after.get(path) or {}).get("mtime")

    def _can_restore(self, path: str) -> bool:
        was, now = self._run.before[path], self._now[path]
        if not was or _type(was) != stat.S_IFREG:
            return True
        if now and _type(now) == stat.S_IFREG and was.get("digest") == now.get("digest"):
            return True
        copy = self._host.files.blob(os.path.join(self._run.folder, was.get("digest", "none")))
        if not copy or copy.digest() != was["digest"]:
            self.left.append(f"the earlier contents of {path} did not fit into the journal")
            return False
        return True

    def _restoring(self, path: str, was: dict[str, Any], now: Snapshot) -> Change:
        copy = Blob(path=os.path.join(self._run.folder, was.get("digest", "")))
        remake = not now or self._relinked(path, was, now)
        remake |= any(was[key] != (now or {}).get(key) for key in ("digest", "target") if key in was)
        twin = self._twin(path, was, now) if remake and _type(was) == stat.S_IFREG else None
        if not now and _type(was) == stat.S_IFSOCK:
            self.left.append(f"no program listens on the socket {path} any more")
        if not now and "attributes" not in was and self._run.format > 1:
            self.left.append(f"the ACL and the attributes of {path} cannot be kept on this system")

        def restore() -> None:
            self._unlock(path, now)
            if remake:
                self._make(path, was, now, copy, twin)
            self._describe(path, was, times=remake or bool(now and self._retimed(path, was, now)))
            if above := self._remade.get(os.path.dirname(path)):
                self._set_times(os.path.dirname(path), above)
            if not journal.same(journal.inspect(path, contents="digest" in was), was):
                raise Error(f"{path} did not take all that it had before", report={"restored": path})

        return Change(f"restore {path}", restore, _differences(path, was, now, copy) if now else {"restored": path})

    def _twin(self, path: str, was: dict[str, Any], now: Snapshot) -> str | None:
        """Return another name of the file that `path` was, or `path` if it still is that file."""
        if was.get("links", 1) == 1:
            return None
        inode = was["inode"]
        if now and now["inode"] == inode and now["links"] > 1:
            return path
        if inode not in self._twins:
            all_known = self._known_names[inode] >= was["links"]
            names = self._run.before if all_known else self._survivors.names(path, int(inode.partition(":")[2]))
            survivor = next((name for name in names if name != path and self._survives(name, was)), None)
            if not (survivor or all_known):
                self.left.append(f"{path} was a hard link to a file that has changed or was not found")
            self._twins[inode] = survivor or path
        return None if self._twins[inode] == path else self._twins[inode]

    def _survives(self, name: str, was: dict[str, Any]) -> bool:
        if name in self._run.before and (self._run.before[name] or {}).get("inode") != was["inode"]:
            return False
        found = journal.inspect(name, contents=True)
        if name in self._now:  # its own turn sets all else right
            return bool(found and (found["inode"], found.get("digest")) == (was["inode"], was.get("digest")))
        return journal.same(found, was)

    def _remove(self, path: str) -> None:
        self._unlock(path, self._now[path])
        self._host.files.remove(path)

    def _unlock(self, path: str, now: Snapshot) -> None:
        if now and now.get("flags", 0) & LOCKS:
            self._host.files.set_metadata(path, Metadata(now["attributes"], now["flags"] & ~LOCKS))

    def _make(self, path: str, was: dict[str, Any], now: Snapshot, copy: Blob, twin: str | None) -> None:
        files, kind = self._host.files, _type(was)
        if twin == path:
            with files.in_place(path) as stream:
                stream.writelines(copy.chunks())
                stream.truncate()
        elif twin:
            files.hardlink(path, twin)
        elif kind == stat.S_IFREG:
            # Under another ACL than its own, the mode would let others in.
            alike = now and now.get("attributes") == was.get("attributes", now.get("attributes"))
            contents = copy if os.path.isfile(copy.path) else Blob(path=path)
            mode = stat.S_IMODE(was["mode"]) if alike else 0o600
            files.replace(path, contents, mode=mode, uid=was["uid"], gid=was["gid"])
        elif kind == stat.S_IFLNK:
            files.symlink(path, was["target"])
        elif kind == stat.S_IFDIR:
            files.make_folder(path, 0o700)
            self._remade[path] = was
        else:
            files.make_node(path, kind | 0o600, was.get("device", 0))

    def _describe(self, path: str, was: dict[str, Any], *, times: bool) -> None:
        """The order matters: a new owner voids capabilities and setuid, and a flag may forbid all else."""
        files = self._host.files
        info = files.stat(path, follow=False)
        if info and (info.st_uid, info.st_gid) != (was["uid"], was["gid"]):
            files.chown(path, was["uid"], was["gid"])
        if "attributes" in was:
            files.set_metadata(path, Metadata(was["attributes"]))
        if _type(was) != stat.S_IFLNK:
            files.chmod(path, stat.S_IMODE(was["mode"]))
        if times:
            self._set_times(path, was)
        if was.get("flags"):
            files.set_metadata(path, Metadata(was["attributes"], was["flags"]))

    def _set_times(self, path: str, was: dict[str, Any]) -> None:
        accessed, modified = was.get("times") or [int(was["mtime"] * 1e9)] * 2
        self._host.files.set_own_times(path, accessed, modified)


def _differences(path: str, was: dict[str, Any], now: dict[str, Any], copy: Blob) -> Report:
    shown = {
        "mode": ("mode", octal),
        "uid": ("user", user_name),
        "gid": ("group", group_name),
        "target": ("target", str),
    }
    report: Report = {
        label: Diff(show(now[key]), show(was[key]))
        for key, (label, show) in shown.items()
        if was.get(key) != now.get(key)
    }
    if "attributes" in was and (attributes := was["attributes"].items() ^ now["attributes"].items()):
        report["attributes"] = sorted({key for key, _ in attributes})
    if "digest" in was and was["digest"] != now.get("digest"):
        # Which values were secret back then is not known now.
        public = was["mode"] & now["mode"] & stat.S_IROTH
        report["diff"] = Diff(Blob(path=path), copy) if public else "<hidden: the file is not for all to read>"
    return report or {"restored": path}


def _contents(found: Snapshot) -> str:
    """Return a file's digest, or the size of a very large one: a move to another disk may change its time."""
    return str((found or {}).get("digest", "")).partition("@")[0]


def _type(found: dict[str, Any]) -> int:
    return stat.S_IFMT(found["mode"])


def _depth(path: str) -> int:
    return path.count(os.sep)
