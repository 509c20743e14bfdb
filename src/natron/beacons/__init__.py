"""Beacons look at the machine again and again, and tell the master what they see.

Each is a generator that yields the events of one poll, and so keeps what it must remember in its own variables. As
with states, its signature is its schema. The events' `tag` key ends their tag.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from functools import partial
from importlib import import_module
from typing import NamedTuple

from natron.arguments import signature
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data

Event = dict[str, Data]
Polls = Generator[list[Event], None, None]
BUILT_IN = {
    **dict.fromkeys(("diskusage", "load", "memusage", "status", "swapusage"), "thresholds"),
    **dict.fromkeys(("ps", "service"), "liveness"),
    "inotify": "inotify",
    "log": "logs",
}


class Settings(NamedTuple):
    """What every beacon takes."""

    beacon_module: str | None = None
    enabled: bool = True
    interval: float = 0
    disable_during_state_run: bool = False
    run_once: bool = False


class Beacon(NamedTuple):
    settings: Settings
    open: Callable[[], Polls]
    is_custom: bool
    gathers: bool  # it notes what happens between polls, so to miss something it must be closed


def parse(host: Host, name: str, entry: Data) -> Beacon:
    """Check a beacon's configuration, and return it ready to be opened."""
    items = as_list(entry)
    merged = {str(key): value for item in items for key, value in item.items()}
    settings: Settings = signature(_settings).bind(host, (), merged)()
    module = settings.beacon_module or name
    if host.extension("beacons", f"{module}.beacon"):
        return _custom(host, name, module, settings, items)
    if module not in BUILT_IN:
        raise Error(f"there is no beacon {module}", hint=did_you_mean(module, BUILT_IN) or "is it in `_beacons`?")
    schema = signature(getattr(import_module(f"{__name__}.{BUILT_IN[module]}"), module))
    arguments = {key: value for key, value in merged.items() if key not in Settings._fields}
    for key in schema.unknown(arguments):
        hint = did_you_mean(key, [*schema.parameters, *Settings._fields])
        host.warn(Error(f"the beacon {name} has no option {key}, so it is ignored", hint=hint))
    opener = schema.bind(host, (), arguments)
    opener().close()  # one whose keys are the user's own checks them as it is called
    return Beacon(settings, opener, is_custom=False, gathers=module == "inotify")


def as_list(entry: Data) -> list[dict[Data, Data]]:
    items = [{key: value} for key, value in entry.items()] if isinstance(entry, Mapping) else entry
    if not isinstance(items, list) or not all(isinstance(item, Mapping) for item in items):
        raise Error("a beacon's configuration must be a list of mappings")
    return [dict(item) for item in items]


def mapping(value: Data, what: str, keys: tuple[str, ...] = ()) -> dict[str, Data]:
    """Return a part of a configuration that must be a mapping, perhaps one with only these keys."""
    if not isinstance(value or {}, Mapping):
        raise Error(f"expected a mapping for {what}")
    found = {str(key): item for key, item in (value or {}).items()}
    for key in found.keys() - keys if keys else ():
        raise Error(f"{what} has no option {key}", hint=did_you_mean(key, keys) or f"use {', '.join(keys)}")
    return found


def _settings(host: Host, *, settings: Settings) -> Settings:
    return settings


def _custom(host: Host, name: str, module: str, settings: Settings, items: list[dict[Data, Data]]) -> Beacon:
    poll, validate, close = (host.extension("beacons", f"{module}.{each}") for each in ("beacon", "validate", "close"))
    ours = set(Settings._fields) - {"beacon_module"}
    theirs = filter(None, ({key: value for key, value in item.items() if key not in ours} for item in items))
    config = [*theirs, {"_beacon_name": name}]
    verdict = validate(config) if validate else True
    valid, why = (*verdict, "")[:2] if isinstance(verdict, (tuple, list)) and verdict else (verdict, "")
    if not valid:
        raise Error(f"the beacon {module} refuses its configuration: {why}")
    assert poll
    return Beacon(settings, partial(_custom_polls, poll, close, config), is_custom=True, gathers=bool(close))


def _custom_polls(poll: Callable[..., Data], close: Callable[..., Data] | None, config: list[Data]) -> Polls:
    try:
        while True:
            events = poll(config) or []
            if not isinstance(events, list) or not all(isinstance(event, Mapping) for event in events):
                raise Error("beacon() must return a list of mappings")
            yield events
    finally:
        if close:
            close(config)
