"""Proxy minions. One process is a minion for each of many devices, each with its own key, journal and connection."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import os
from collections.abc import Collection
from contextvars import ContextVar
from glob import escape, glob

from natron import config
from natron.config.minion import ProxyOptions
from natron.errors import Error, as_error
from natron.fleet.daemon import log, spawn
from natron.fleet.minion.proxy.device import Device
from natron.fleet.minion.service import Minion
from natron.fleet.minion.uplink import checked_id
from natron.util.cache import Cache
from natron.util.folders import Folders

MAX_DEVICES = 2000  # that one `ids` may name
_LONGEST_NAME = 32  # of a device's folder, since the path of a socket is short
_device: ContextVar[str] = ContextVar("device", default="")


class Proxy:
    def __init__(self, options: ProxyOptions, folders: Folders, ids: Collection[str]) -> None:
        self._options, self._folders, self._ids = options, folders, ids
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._listed: dict[str, list[str]] = {}  # the `ids` of each deltaproxy

    async def serve(self) -> None:
        log.addFilter(_name_the_device)
        own = [asyncio.create_task(self._serve_device(name)) for name in self._ids]
        try:
            await asyncio.wait(own)
            raise Error("no proxy minion could start")
        finally:
            for task in (everyone := [*own, *self._tasks.values()]):
                task.cancel()
            await asyncio.wait(everyone)

    async def _serve_device(self, name: str, predecessor: asyncio.Task[None] | None = None) -> None:
        def on_ids(ids: list[str]) -> None:
            loop.call_soon_threadsafe(self._take_ids, name, ids)

        loop = asyncio.get_running_loop()
        _device.set(name)
        if predecessor:
            await asyncio.wait([predecessor])
        try:
            device = Device(self._options_of(name), folders_of(self._folders, name), on_ids)
            async with device.kept_alive():
                await Minion(device).serve()
        except Exception as exception:
            log.error("%s", as_error(exception).describe())

    def _options_of(self, name: str) -> ProxyOptions:
        folder = self._options.config_path(os.path.join("proxy.d", checked_id(name)))
        options = dict(self._options)
        for path in sorted(glob(os.path.join(escape(folder), "*.conf"))):
            options.update(config.read_file(path, ProxyOptions, Cache(None)))
        return ProxyOptions(options, id=name, config_dir=folder, __lower_config_dirs__=[], __proxy__=name)

    def _take_ids(self, control: str, ids: list[str]) -> None:
        if ids and (control not in self._ids or len(ids) > MAX_DEVICES):
            log.error("`ids` is ignored: a --proxyid may list %d devices, and a listed one none", MAX_DEVICES)
            return
        self._listed[control] = ids
        wanted = {name for listed in self._listed.values() for name in listed}.difference(self._ids)
        for name in self._tasks.keys() - wanted:
            if not self._tasks[name].cancelling():
                self._tasks[name].cancel()
        for name in wanted:
            if not (task := self._tasks.get(name)) or task.done() or task.cancelling():
                self._tasks[name] = spawn(self._serve_device(name, task))


def folders_of(shared: Folders, name: str) -> Folders:
    if len(checked_id(name).encode()) > _LONGEST_NAME:
        name = f"{name.encode()[:15].decode(errors='ignore')}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return Folders(*(os.path.join(folder, "proxies", name) for folder in shared))


def _name_the_device(record: logging.LogRecord) -> bool:
    if name := _device.get():
        record.msg, record.args = f"{name}: {record.getMessage()}", ()
    return True
