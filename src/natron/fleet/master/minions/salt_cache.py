"""Read and write the mine and the grains in the cache of a Salt master on this machine."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from natron import config
from natron.config.master import MasterOptions
from natron.errors import Error, Where
from natron.fleet.master.storage.records import MineRecord
from natron.host.files import Blob, Files
from natron.host.salt_minion import pid, salt_path
from natron.remote import portable
from natron.util.data import Data

_RESTRICTED = "__saltmine_acl__"


def obstacle(options: MasterOptions) -> str | None:
    """Say why the mine cannot be shared with the Salt master of this configuration."""
    if not config.salt_folder(options):
        return "natron's master does not read Salt's configuration; name its folder in `salt_config_dir`"
    if (driver := options.get("cache") or "localfs") != "localfs":
        return f"Salt keeps its mine in {driver}, and natron reads only `cache: localfs`"
    return None


class SaltCache:
    """Salt 3007 has a folder for each minion, and 3008 one for each kind of data."""

    def __init__(self, options: MasterOptions) -> None:
        self._options = options
        self._folder = salt_path(options, "cachedir", "/var/cache/salt/master")
        self._keys = os.path.join(salt_path(options, "pki_dir", options.pki_dir), "minions")

    def is_in_use(self) -> bool:
        return bool(pid(self._options, "master"))

    def accepted(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._keys) if not name.startswith(".")]
        except FileNotFoundError:
            return []

    def stamps(self, minion_id: str) -> list[int]:
        """Return when its mine and its grains were written; 0 for what is absent."""
        return [_modified(path) for path in self._paths(minion_id)]

    def mine(self, minion_id: str) -> dict[str, MineRecord]:
        return {str(name): _record(value) for name, value in _read(self._paths(minion_id)[0]).items()}

    def grains(self, minion_id: str) -> dict[Data, Data]:
        found = _read(path := self._paths(minion_id)[1])
        return (found.get("grains") or {}) if self._is_by_minion(path) else found

    def put(self, minion_id: str, mine: Mapping[str, MineRecord], grains: Mapping[Data, Data]) -> None:
        """Grains that only Salt has stay, so that no target matches fewer hosts."""
        mine_path, grains_path = self._paths(minion_id)
        self._write(mine_path, {name: _entry(record) for name, record in mine.items()})
        if (merged := {**(old := self.grains(minion_id)), **grains}) != old:
            by_minion = self._is_by_minion(grains_path)
            self._write(grains_path, {**_read(grains_path), "grains": merged} if by_minion else merged)

    def _paths(self, minion_id: str) -> tuple[str, str]:
        if os.path.isdir(os.path.join(self._folder, "grains")):
            return f"{self._folder}/mine/{minion_id}.p", f"{self._folder}/grains/{minion_id}.p"
        return f"{self._folder}/minions/{minion_id}/mine.p", f"{self._folder}/minions/{minion_id}/data.p"

    def _is_by_minion(self, path: str) -> bool:
        return path.startswith(f"{self._folder}/minions/")

    def _write(self, path: str, data: Data) -> None:
        """Salt's master may run as another user, who must own what is here."""
        owner = os.stat(self._folder)
        with suppress(FileExistsError):
            os.mkdir(folder := os.path.dirname(path), 0o700)
            os.chown(folder, owner.st_uid, -1, follow_symlinks=False)
        Files().replace(path, Blob(msgspec.msgpack.encode(data)), mode=0o600, uid=owner.st_uid)


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except FileNotFoundError:
        return 0


def _read(path: str) -> dict[Data, Data]:
    try:
        with open(path, "rb") as stream:
            # Salt's extension types, such as that for a date, hold text.
            found = msgspec.msgpack.decode(stream.read(), ext_hook=lambda _, data: str(data, "utf-8", "replace"))
        return dict(portable(found or {}))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise Error(f"this file of Salt's cache cannot be read: {error}", where=Where(path)) from None


def _record(entry: Data) -> MineRecord:
    if not isinstance(entry, dict) or _RESTRICTED not in entry:
        return {"value": entry, "readers": None}
    target, kind = entry.get("allow_tgt"), entry.get("allow_tgt_type") or "glob"
    text = ("," if kind == "list" else " ").join(map(str, target)) if isinstance(target, list) else str(target)
    return {"value": entry.get("__data__"), "readers": {"target": text, "kind": kind} if target else None}


def _entry(record: MineRecord) -> Data:
    if not (readers := record["readers"]):
        return record["value"]
    allowed = {"allow_tgt": readers["target"], "allow_tgt_type": readers["kind"]}
    return {"__data__": record["value"], _RESTRICTED: 1, **allowed}
