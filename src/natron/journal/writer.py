"""The journal of the run in progress. A run that changes nothing writes nothing."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from natron import journal
from natron.errors import Error, as_error
from natron.host import Host
from natron.host.executor import Executor
from natron.host.files import CHUNK, Blob, Files, Permit
from natron.host.links import NO_FOLLOW
from natron.plan import Change, Report
from natron.util.folders import private

if TYPE_CHECKING:
    from natron.host.metadata import Metadata


class Journal(Executor):
    """No change is made that cannot be written down first.

    With `undoable` true, none is made either whose file is too large to keep. With it false, every change is made.
    """

    def __init__(self, host: Host, run: str, what: str, undoes: str | None, undoable: bool | None) -> None:
        self._host = host
        self.run = run
        self._header = {"format": journal.FORMAT, "started": time.time(), "what": what, "undoes": undoes}
        self._undoable = undoable
        self._folder = os.path.join(journal.folder(host), run)
        self._log: int | None = None
        self._torn = False
        self._room = host.options.journal_run_size
        self._touched: dict[str, bool] = {}  # and whether its contents were at stake
        self._names: dict[str, set[str]] = {}  # the touched names of each inode, which change together
        self._change: Change | None = None
        self._watched = ExitStack()
        self._accounted_for = self._any_change = self._state_has_changes = False

    def perform(self, change: Change) -> Report | None:
        outer = self._change, self._watched
        self._change, self._watched, self._accounted_for, self._state_has_changes = change, ExitStack(), False, True
        try:
            if change.undo:
                self._announce({"undo": change.undo})
                self._accounted_for = True
            with self._watched:
                report = change.action()
            if not self._accounted_for and report != {}:
                self.note(self._beyond_undo(change.summary))
            return report
        finally:
            self._change, self._watched = outer

    def leaving_files(self) -> None:
        if self._change and not self._change.undo:
            self._announce(self._beyond_undo(self._change.summary))
            # What a program does to the files that its change names is the run's own doing.
            named = [path for path in self._change.paths if _place(path) in self._touched]
            self._watched.enter_context(self.touching(*named, contents=False))

    def finish(self, tag: str, outcome: Mapping[str, Any]) -> None:
        if outcome["changes"] and "__parallel__" in outcome:
            self._any_change = True
            self.note({})  # its own process has said what it did, and this one ends the journal
        elif outcome["changes"] and outcome["result"] is not None:
            self._any_change = True
            if not self._state_has_changes:  # one of the tree's own states, which acts by itself
                self.note(self._beyond_undo(f"what {outcome['__id__']} did"))
            self.note({"changed": self._host.secrets.hide(tag), "result": outcome["result"]})
        self._state_has_changes = False

    @contextmanager
    def touching(self, *paths: str, contents: bool, writes: Blob | None = None) -> Iterator[None]:
        """Note what is at these paths, before and after. `contents`: a file there may lose them."""
        own = self._host.once(journal.own_places)
        places = [place for place in map(_place, paths) if not place.startswith(own)]
        self._accounted_for = True
        with ExitStack() as afterwards:
            for place in places:
                afterwards.callback(self._note_after, place)
                self._note_before(place, contents)
            if places and writes and writes.size() <= journal.LARGEST_HASHED:
                self._announce({"writes": writes.digest()})  # after a kill, it tells the run's work from another's
            yield

    def close(self, *, failed: bool) -> None:
        if self._log is None:
            return
        self.note({"ended": time.time(), "failed": failed})
        os.close(self._log)
        if not (self._any_change or self._touched or self._header["undoes"]):
            with suppress(OSError):
                _REAL.remove(self._folder)

    def note(self, record: dict[str, Any]) -> None:
        """Write down what has happened already."""
        try:
            self._write(record)
        except (OSError, Error) as error:
            self._host.warn(f"the journal of this run is not complete: {as_error(error).message}")

    def _announce(self, record: dict[str, Any]) -> None:
        """Write down what is about to happen."""
        try:
            self._write(record)
        except (OSError, Error) as error:
            self._cannot_undo(f"the journal cannot be written: {as_error(error).message}")

    def _cannot_undo(self, reason: str, *, by_design: bool = False) -> None:
        if self._undoable or (self._undoable is None and not by_design):
            hint = f"make room in {journal.folder(self._host)}, or go without: `--no-undo`, or `undoable=False`"
            raise Error(f"this was not done, as it could not be undone: {reason}", hint=None if by_design else hint)
        self._host.warn(f"this run cannot be wholly undone: {reason}")

    def _write(self, record: dict[str, Any]) -> None:
        log, line = self._open(), b"\n" * self._torn + _line(record)
        self._torn = True
        _write_whole(log, line)
        self._torn = False

    def _open(self) -> int:
        if self._log is None:
            earlier = [(number, run) for number, run in journal.runs(self._host) if run != self.run]
            _prune(self._host, [run for _, run in earlier])
            private(self._host.folders.state, "journal", self.run)
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
            log = os.open(os.path.join(self._folder, journal.LOG), flags, 0o600)
            try:
                if not os.fstat(log).st_size:  # or else a parallel state has begun it
                    _write_whole(log, _line({**self._header, "number": earlier[0][0] + 1 if earlier else 1}))
            except OSError:
                os.close(log)
                _REAL.remove(self._folder)
                raise
            self._log = log
        return self._log

    def _beyond_undo(self, summary: str) -> dict[str, Any]:
        self._accounted_for = True
        return {"irreversible": self._host.secrets.hide(summary)}

    def _note_before(self, place: str, contents: bool) -> None:
        kept = self._touched.get(place, False)
        try:
            was = journal.inspect(place, contents=contents or kept)
        except OSError:
            self._cannot_undo(f"{place} cannot be read", by_design=True)
            self._announce(self._beyond_undo(f"change {place}, which cannot be read"))
            return
        self._announce({"before": place, "was": was, "contents": contents})
        self._touched[place] = kept
        if was and "digest" in was and not kept and self._log is not None:
            try:
                self._keep(place, was, self._log)
            except OSError as error:
                self._cannot_undo(f"the journal cannot take a copy of {place}: {error.strerror}")
        self._touched[place] = kept or contents

    def _keep(self, place: str, was: dict[str, Any], log: int) -> None:
        copy = os.path.join(self._folder, was["digest"])
        with open(place, "rb", opener=lambda name, flags: os.open(name, flags | NO_FOLLOW)) as original:
            info = os.fstat(original.fileno())
            # If it has been swapped for another's file, an undo would hand that one's contents to this one's owner.
            swapped = (info.st_mode, info.st_uid, info.st_gid) != (was["mode"], was["uid"], was["gid"])
            if (swapped and os.name != "nt") or os.path.exists(copy):
                return
            if info.st_size > min(self._room, journal.LARGEST_HASHED):
                self._cannot_undo("it changes more than `journal_run_size` lets the journal keep", by_design=True)
                return
            try:
                with open(copy, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
                    out.writelines(iter(lambda: original.read(CHUNK), b""))
                    out.flush()
                    os.fsync(out.fileno())
            except OSError:
                os.unlink(copy)  # half a copy would only fill the disk
                raise
        self._room -= info.st_size
        os.fsync(log)

    def _note_after(self, place: str) -> None:
        if place not in self._touched:
            return
        with suppress(OSError):
            now = journal.inspect(place, contents=self._touched[place])
            self.note({"after": place, "is": now})
            if now and now["links"] > 1 and stat.S_ISREG(now["mode"]):
                names = self._names.setdefault(now["inode"], set())
                for name in names - {place}:
                    if (twin := journal.inspect(name, contents=self._touched[name])) and twin["inode"] == now["inode"]:
                        self.note({"after": name, "is": twin})
                names.add(place)


class JournalledFiles(Files):
    def __init__(self, kept: Journal) -> None:
        self._touching = kept.touching

    def replace(
        self,
        path: str,
        contents: Blob,
        *,
        mode: int | None = None,
        uid: int = -1,
        gid: int = -1,
        permit: Permit | None = None,
    ) -> None:
        with self._touching(path, contents=True, writes=contents):
            super().replace(path, contents, mode=mode, uid=uid, gid=gid, permit=permit)

    @contextmanager
    def in_place(self, path: str) -> Iterator[BinaryIO]:
        with self._touching(self.follow(path), contents=True), super().in_place(path) as stream:
            yield stream

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        with self._touching(path, contents=False):
            super().make_folder(path, mode)

    def make_folder_with(self, path: str, mode: int | None, uid: int, gid: int) -> None:
        with self._touching(path, contents=False):
            super().make_folder_with(path, mode, uid, gid)

    def make_node(self, path: str, mode: int, device: int = 0) -> None:
        with self._touching(path, contents=False):
            super().make_node(path, mode, device)

    def symlink(self, path: str, target: str) -> None:
        with self._touching(path, contents=True):
            super().symlink(path, target)

    def hardlink(self, path: str, target: str) -> None:
        with (
            self._touching(self.follow(target), contents=False),
            self._touching(path, contents=True, writes=self.blob(target)),
        ):
            super().hardlink(path, target)

    def rename(self, source: str, path: str) -> None:
        moved = self._with_all_below(source)
        with self._touching(*moved, *(path + each[len(source) :] for each in moved), contents=True):
            super().rename(source, path)

    def remove(self, path: str) -> None:
        with self._touching(*self._with_all_below(path), contents=True):
            super().remove(path)

    def chmod(self, path: str, mode: int) -> None:
        with self._touching(self.follow(path), contents=False):
            super().chmod(path, mode)

    def chown(self, path: str, uid: int, gid: int) -> None:
        with self._touching(path, contents=False):
            super().chown(path, uid, gid)

    def set_times(self, path: str, accessed: float, modified: float) -> None:
        with self._touching(self.follow(path), contents=False):
            super().set_times(path, accessed, modified)

    def set_own_times(self, path: str, accessed_ns: int, modified_ns: int) -> None:
        with self._touching(path, contents=False):
            super().set_own_times(path, accessed_ns, modified_ns)

    def set_metadata(self, path: str, wanted: Metadata) -> None:
        with self._touching(path, contents=False):
            super().set_metadata(path, wanted)

    def _with_all_below(self, path: str) -> list[str]:
        info = self.stat(path, follow=False)
        return [path, *(inner for inner, _ in (self.walk(path) if info and stat.S_ISDIR(info.st_mode) else ()))]


@contextmanager
def journalling(
    host: Host, run: str, what: str, undoes: str | None = None, *, undoable: bool | None = None
) -> Iterator[None]:
    """Journal the changes made meanwhile. A run that a state starts belongs to the journal of that state's run."""
    if isinstance(host.executor, Journal):
        yield
        return
    kept = Journal(host, run, host.secrets.hide(what), undoes, undoable)
    if undoes:
        kept.note({})  # even one with nothing to restore marks its run as undone
    try:
        with host.using(executor=kept, files=JournalledFiles(kept)):
            yield
    finally:
        kept.close(failed=bool(host.retcode))


_REAL = Files()


def _line(record: Mapping[str, Any]) -> bytes:
    import json

    return json.dumps(record).encode() + b"\n"


def _write_whole(file: int, data: bytes) -> None:
    while data:  # a filling disk takes a part, and says why only when it is offered the rest
        data = data[os.write(file, data) :]


def _place(path: str) -> str:
    above, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(above), name)


def _prune(host: Host, runs: list[str]) -> None:
    room = host.options.journal_total_size
    for number, run in enumerate(runs, 1):
        path = os.path.join(journal.folder(host), run)
        with suppress(OSError):  # another run may be pruning too
            room -= sum(entry.stat().st_size for entry in os.scandir(path))
            if room < 0 or number >= host.options.journal_runs:
                _REAL.remove(path)
