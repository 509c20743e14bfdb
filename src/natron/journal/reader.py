"""The journals of earlier runs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from natron import journal
from natron.errors import Error, Where, did_you_mean
from natron.host import Host
from natron.journal import Snapshot


class PastRun:
    def __init__(self, host: Host, run: str) -> None:
        self.id = run
        self.folder = os.path.join(journal.folder(host), run)
        self.before: dict[str, Snapshot] = {}
        self.after: dict[str, Snapshot] = {}  # lacks a path if the run was killed while it changed it
        self.reversals: dict[tuple[str, str], list[Any]] = {}  # the first `Undo` for each name and aspect
        self.irreversible: dict[str, None] = {}
        self.changed: list[str] = []  # tags
        self.outcome = "cut short"
        self._disturbed: set[str] = set()  # by something else, between two of the run's own changes
        self._under_way: dict[str, bool] = {}  # the paths of the latest change, and whether contents were at stake
        self._digests: set[str] = set()  # all contents that the run has seen or written
        self._shared: dict[str, dict[str, Any]] = {}  # the first sight of each file with several names, by inode
        records = _records(os.path.join(self.folder, journal.LOG))
        header: dict[str, Any] = next((record for record in records if "format" in record), {"format": journal.FORMAT})
        self.format: int = header["format"]
        if self.format not in range(1, journal.FORMAT + 1):
            raise Error("this journal is from a later release", where=Where(self.folder))
        self.started: float = header.get("started", 0)
        self.what: str = header.get("what", "")
        self.undoes: str | None = header.get("undoes")
        for record in records:
            self._take(record)

    def knows_contents(self, path: str) -> bool:
        known = any("digest" in (side.get(path) or {}) for side in (self.before, self.after))
        return known or (path not in self.after and self._under_way.get(path, False))

    def altered(self, path: str, aspect: str) -> bool:
        before, after = self.before[path] or {}, self.after.get(path) or {}
        return aspect in before and aspect in after and before[aspect] != after[aspect]

    def has_moved(self, path: str, now: Snapshot) -> bool:
        """Tell whether something other than the run has changed a path since the run first did."""
        if path in self._disturbed:
            return True
        if path in self.after:
            return not journal.same(now, self.after[path])
        return bool(self.format > 1 and now and "digest" in now and now["digest"] not in self._digests)

    def _take_before(self, path: str, record: dict[str, Any]) -> None:
        was = record.get("was")
        if self.format > 1 and path in self.after and not journal.same(was, self.after[path]):
            self._disturbed.add(path)
        if was and path not in self.before and (was.get("links", 1) > 1 or was.get("inode") in self._shared):
            was = {**was, **self._shared.setdefault(was["inode"], was)}
        first = self.before.setdefault(path, was)
        if first and was and "digest" in was:  # only its mode or owner had changed until then
            first.setdefault("digest", was["digest"])
        self._under_way[path] = record.get("contents", False)
        self.after.pop(path, None)

    def _take(self, record: dict[str, Any]) -> None:
        if digest := record.get("writes") or (record.get("was") or {}).get("digest"):
            self._digests.add(digest)
        if path := record.get("before") or record.get("again"):
            self._take_before(path, record)
        elif record.get("after") in self.before:
            self.after[record["after"]] = record["is"]
        elif "undo" in record:
            self.reversals.setdefault(tuple(record["undo"][:2]), record["undo"])
        elif "irreversible" in record:
            self.irreversible[record["irreversible"]] = None
        elif "changed" in record:
            self.changed.append(record["changed"])
        elif "ended" in record:
            self.outcome = "failed" if record["failed"] else "succeeded"


def past_runs(host: Host) -> Iterator[PastRun]:
    """Yield the runs that changed something, latest first."""
    return (PastRun(host, run) for _, run in journal.runs(host))


def find_run(host: Host, named: str | None) -> PastRun:
    """Return the run whose ID ends in `named`, or else the latest that is neither an undo nor undone."""
    if named:
        known = host.files.names(journal.folder(host))
        found = [run for run in known if run.endswith(named)]
        if len(found) != 1:
            hint = did_you_mean(named, known) or "`natron history` lists them"
            raise Error(f"{len(found) or 'no'} runs in the journal end in {named}", hint=hint)
        return PastRun(host, found[0])
    undone = set()
    for run in past_runs(host):
        if run.undoes and run.id not in undone and run.outcome == "succeeded":
            undone.add(run.undoes)
        elif not run.undoes and run.id not in undone:
            return run
    raise Error("the journal has no run to undo")


def _records(path: str) -> list[dict[str, Any]]:
    records = []
    with suppress(FileNotFoundError), open(path, "rb") as stream:
        for line in stream:
            with suppress(ValueError):  # a kill or a full disk has torn it, and what it announced never began
                records.append(json.loads(line))
    return records
