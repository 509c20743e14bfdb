"""Store a minion's schedule and beacons, and tell its daemon of changes.

Each is a mapping by name in three layers: the pillar, over it the configuration, and over that the changes that
functions and states have made. Only the changes are ours to write.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from natron import config
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob, Files
from natron.plan import Change, Report
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import private

FORMAT = 1
ALL = "enabled"  # this name stands beside the entries, and turns all of them off


class Changes:
    """What was added, replaced or, as None, deleted. A restart takes `current` back to what is `saved`."""

    def __init__(self, state: str, kind: str) -> None:
        self._state, self._kind = state, kind
        self.path = os.path.join(state, f"{kind}.json")

    def read(self) -> dict[str, dict[str, Data]]:
        with suppress(ValueError, KeyError, TypeError):
            text = Files().text(self.path)
            stored: Data = {"format": FORMAT, "current": {}, "saved": {}} if text is None else json.loads(text)
            if stored["format"] == FORMAT:
                return {layer: dict(stored[layer]) for layer in ("current", "saved")}
        raise Error("this file is damaged, or from a later release", where=Where(self.path))

    def over(self, options: Mapping[str, Data], given: Mapping[str, Data], layer: str = "current") -> dict[str, Data]:
        merged = {**given, **section(options, self._kind), **self.read()[layer]}
        return {name: entry for name, entry in merged.items() if entry is not None}

    def save(self) -> None:
        with self.editing() as layers:
            layers["saved"] = layers["current"]

    def revert(self) -> None:
        if os.path.exists(self.path):
            with self.editing() as layers:
                layers["current"] = layers["saved"]

    @contextmanager
    def editing(self) -> Iterator[dict[str, dict[str, Data]]]:
        from natron.engine.lock import waiting_for

        with waiting_for(os.path.join(private(self._state), f"{self._kind}.lock")):  # jobs may edit at once
            yield (layers := self.read())
            text = json.dumps({"format": FORMAT, **layers}, indent=1, default=str)
            Files().replace(self.path, Blob.of(text), mode=0o600)


class Stored:
    """The schedule or the beacons, as functions and states see them."""

    def __init__(self, host: Host, kind: str) -> None:
        self._host, self._kind = host, kind
        self.changes = Changes(host.folders.state, kind)

    def given(self) -> dict[str, Data]:
        """Return the layer that the minion is told from outside. Beacons may also stand in the grains."""
        sources = [self._host.grains] * (self._kind == "beacons") + [self._host.pillar]
        given: dict[str, Data] = {}
        for source in sources:
            try:
                given.update(section(source, self._kind))
            except Error as error:  # a site may use the key for something of its own
                self._host.warn(f"{error.message}, so that of the pillar or the grains is ignored")
        return as_stored(given)

    def own(self, layer: str = "current") -> dict[str, Data]:
        return as_stored(self.changes.over(self._host.options, {}, layer))

    def all(self) -> dict[str, Data]:
        return as_stored(self.changes.over(self._host.options, self.given()))

    def plan(self, summary: str, name: str, entry: Data, report: Report, *, save: bool) -> Iterator[Change]:
        """Yield the change that gives `name` this entry, or with None deletes it, unless that is so already."""
        entry = as_stored({name: entry})[name]
        if self.all().get(name) != entry:
            self.refuse_given(name)
            yield Change(summary, partial(self.change, {name: entry}, save=save), report)
        elif save and self.own("saved").get(name) != self.own().get(name):
            yield Change(f"save {name}", partial(self.change, {name: entry}, save=True), {name: "saved"})

    def refuse_given(self, name: str) -> None:
        """A copy would hide what the pillar says later."""
        if name != ALL and name not in self.own() and name in self.all():
            raise Error(f"{self._kind}:{name} is set in the pillar or the grains, so it can be changed only there")

    def change(self, entries: Mapping[str, Data], *, save: bool) -> None:
        configured = self._configured() if None in entries.values() else set()
        with self.changes.editing() as layers:
            for layer in [layers["current"], *[layers["saved"]] * save]:
                layer.update(entries)
                for name in entries.keys() - configured:
                    if layer[name] is None:  # there is nothing beneath it to hide
                        del layer[name]
        if not ask_daemon(self._host, "reread"):
            self._host.warn(f"no minion is running here, and only one acts on the {self._kind}")

    def _configured(self) -> set[str]:
        """The next start reads the files anew, and Salt's minion may have saved entries there since the last."""
        options = self._host.options
        names = set(section(options, self._kind))
        if main := options.get("conf_file"):
            folders = [options["config_dir"], *options.get("__lower_config_dirs__", ())]
            with suppress(Error, OSError):
                now = config.read(folders, os.path.basename(main), type(options), Cache(None))
                names.update(section(now, self._kind))
        return names


def ask_daemon(host: Host, kind: str, /, **fields: object) -> Any:
    """Return the answer of this machine's minion, or None if none is running."""
    folder = os.path.join(host.folders.state, "minion")
    if os.path.isdir(folder):
        from natron.util.ipc import Client, Gone

        with suppress(Gone):
            return Client(folder, "minion").ask(kind, **fields)
    return None


def section(source: Mapping[str, Data], kind: str) -> dict[str, Data]:
    found = source.get(kind) or {}
    if not isinstance(found, Mapping):
        raise Error(f"`{kind}` must be a mapping by name")
    return {str(name): entry for name, entry in found.items()}


def as_stored(entries: Mapping[str, Data]) -> dict[str, Data]:
    return dict(json.loads(json.dumps(entries, default=str)))


def answer(comment: Data, result: bool = True, **more: Data) -> dict[str, Data]:
    """Return what Salt's functions for schedules and beacons do."""
    return {"comment": comment, "result": result, **more}
