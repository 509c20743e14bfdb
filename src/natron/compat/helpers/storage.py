"""Salt's helpers for caches, sdb, returners and job IDs."""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from natron.compat.helpers.exceptions import MEMBERS, call_as_salt
from natron.drivers import returners, sdb
from natron.host import Host
from natron.host.files import Blob, Files
from natron.plan.result import new_jid
from natron.util.data import Data, plain
from natron.util.folders import private


def modules(host: Host) -> dict[str, dict[str, Data]]:
    def keep_seconds(opts: Mapping[str, Data]) -> int:
        return int(opts["keep_jobs_seconds"] if "keep_jobs_seconds" in opts else opts.get("keep_jobs", 24) * 3600)

    def sdb_get(uri: Data, opts: Data = None, utils: Data = None, strict: bool = False) -> Data:
        return call_as_salt(sdb.get, host, uri, strict)

    return {
        "salt.cache": {
            "Cache": Cache,
            "factory": lambda opts, **ignored: Cache(private(host.folders.cache, "modules")),
        },
        "salt.returners": {"get_returner_options": partial(get_returner_options, host)},
        "salt.utils.sdb": {"sdb_get": sdb_get},
        "salt.utils.job": {"get_keep_jobs_seconds": keep_seconds},
        "salt.utils.jid": {
            "gen_jid": lambda opts=None: new_jid(time.time()),
            "format_jid_instance": format_jid_instance,
            "format_jid_instance_ext": lambda jid, job: {**format_jid_instance(jid, job), "JID": jid},
        },
        "salt.utils.msgpack": {name: partial(_msgpack, name) for name in ("dump", "dumps", "load", "loads")},
        "salt.payload": {name: partial(_msgpack, name) for name in ("dumps", "loads")},
    }


class Cache:
    """Values by bank and key, in private files. It is no change to the machine, so no journal records it."""

    def __init__(self, folder: str) -> None:
        self._folder, self._files = os.path.join(folder, "banks-1"), Files()

    def store(self, bank: str, key: str, data: Data) -> None:
        os.makedirs(self._path(bank), exist_ok=True)
        self._files.replace(self._path(bank, key), Blob(marshal.dumps(plain(data))), mode=0o600)

    def fetch(self, bank: str, key: str) -> Data:
        blob = self._files.blob(self._path(bank, key))
        return marshal.loads(blob.read()) if blob else {}

    def contains(self, bank: str, key: str | None = None) -> bool:
        return os.path.exists(self._path(bank, key))

    def updated(self, bank: str, key: str) -> int | None:
        return int(os.path.getmtime(self._path(bank, key))) if self.contains(bank, key) else None

    def flush(self, bank: str, key: str | None = None) -> bool:
        if found := self.contains(bank, key):
            self._files.remove(self._path(bank, key))
        return found

    def list(self, bank: str) -> Data:
        return [name.removesuffix(".p") for name in os.listdir(self._path(bank))] if self.contains(bank) else []

    def cache(self, bank: str, key: str, fun: Data, loop_fun: Data = None, **keywords: Data) -> Data:
        if time.time() - (self.updated(bank, key) or 0) < keywords.pop("expire", 86400):
            return self.fetch(bank, key)
        self.store(bank, key, data := list(map(loop_fun, fun(**keywords))) if loop_fun else fun(**keywords))
        return data

    def _path(self, bank: str, key: str | None = None) -> str:
        parts = (bank if key is None else f"{bank}/{key}.p").split("/")
        if ".." in parts:
            raise MEMBERS["SaltCacheError"](f"{'/'.join(parts)} leads out of the cache")
        return os.path.join(self._folder, *parts)


def get_returner_options(host: Host, virtualname: str, ret: Data = None, attrs: Data = None, **more: Data) -> Data:
    """`attrs` has the name of each setting in the configuration, by its name in the result."""
    attrs, defaults, ret = attrs or {}, more.get("defaults") or {}, ret if isinstance(ret, Mapping) else {}
    found = {key: returners.setting(host, virtualname, name, ret) for key, name in attrs.items()}
    options = {**defaults, **{key: value for key, value in found.items() if value is not None}}
    if profile := options.get(more.get("profile_attr")):
        held = host.functions["config.option"](profile) or {}
        options.update({key: held.get(f"{virtualname}.{key}") for key in more.get("profile_attrs") or ()})
    return {**options, **(ret.get("ret_kwargs") or {})}


def format_jid_instance(jid: str, job: Mapping[str, Data]) -> dict[str, Data]:
    return {
        "Function": job.get("fun", "unknown-function"),
        "Arguments": list(job.get("arg", ())),
        "Target": job.get("tgt", "unknown-target"),
        "Target-type": job.get("tgt_type", "list"),
        "User": job.get("user", "root"),
        "StartTime": datetime.strptime(jid, "%Y%m%d%H%M%S%f").strftime("%Y, %b %d %H:%M:%S.%f"),
    }


def _msgpack(name: str, /, *args: Data, **keywords: Data) -> Data:
    """An extension that uses it gets the library when it is installed."""
    from importlib import import_module

    return getattr(import_module("msgpack"), name)(*args, **keywords)
