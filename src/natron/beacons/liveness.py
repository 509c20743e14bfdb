"""Beacons that tell whether something is running."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from natron.arguments import signature
from natron.beacons import Event, Polls, mapping
from natron.drivers import process_table
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


class Service(NamedTuple):
    onchangeonly: bool = False
    emitatstartup: bool = True
    delay: float = 0
    uncleanshutdown: str | None = None


class Services(dict[str, Service]):
    @classmethod
    def parse(cls, value: Data) -> Services:
        given = {name: mapping(options, name, Service._fields) for name, options in mapping(value, "services").items()}
        return cls({name: signature(_service).bind(None, (), options)() for name, options in given.items()})


class Processes(dict[str, str]):
    @classmethod
    def parse(cls, value: Data) -> Processes:
        wanted = cls(mapping(value, "processes"))
        if not all(state in ("running", "stopped") for state in wanted.values()):
            raise Error("each process must be `running` or `stopped`")
        return wanted


def service(host: Host, *, services: Services) -> Polls:
    watches = [_watch(host, name, options) for name, options in services.items()]
    while True:
        yield list(filter(None, map(next, watches)))


def ps(host: Host, *, processes: Processes) -> Polls:
    while True:
        alive = [each for each in process_table.processes(host) if each.status != "zombie"]
        # The kernel keeps only the first 15 characters of a name.
        names = {each.name for each in alive} | {os.path.basename(each.cmdline[0]) for each in alive if each.cmdline}
        yield [{name: state.title()} for name, state in processes.items() if (name in names) == (state == "running")]


def _service(_: None, *, options: Service) -> Service:
    return options


def _watch(host: Host, name: str, options: Service) -> Iterator[Event | None]:
    told, steady_at = None, time.monotonic()
    while True:
        is_running = bool(host.functions["service.status"](name))  # which a tree may have replaced
        if not options.onchangeonly or told is None:
            tell, told = not options.onchangeonly or options.emitatstartup, is_running
        elif tell := is_running != told and time.monotonic() - steady_at >= options.delay:
            told = is_running
        if is_running == told:
            steady_at = time.monotonic()
        state = {"running": is_running}
        if options.uncleanshutdown and not is_running:
            state["uncleanshutdown"] = os.path.exists(options.uncleanshutdown)
        yield {name: state, "service_name": name, "tag": name} if tell else None
