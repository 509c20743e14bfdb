"""A mapping in natron's state folder that several processes read and change."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from natron import saltyaml
from natron.engine.lock import waiting_for
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data
from natron.util.folders import private

FORMAT = 1


class Stored:
    def __init__(self, host: Host, name: str) -> None:
        self._host = host
        self._path = os.path.join(host.folders.state, f"{name}.yaml")

    def read(self) -> dict[Data, Data]:
        if (text := self._host.files.text(self._path)) is None:
            return {}
        import yaml

        try:  # not in Salt's dialect, which reads some of what is written as another value
            stored = yaml.safe_load(text)
        except yaml.YAMLError:
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT or not isinstance(stored.get("data"), dict):
            raise Error("this file is damaged, or from a later release", where=Where(self._path))
        return dict(stored["data"])

    @contextmanager
    def editing(self) -> Iterator[dict[Data, Data]]:
        """Yield the mapping, and store what becomes of it. Others wait meanwhile."""
        private(self._host.folders.state)
        with waiting_for(f"{self._path}.lock"):
            before = repr(data := self.read())
            yield data
            if repr(data) != before:
                self.write(data)

    def write(self, data: dict[Data, Data]) -> None:
        text = saltyaml.dump({"format": FORMAT, "data": data}, sort_keys=False, default_flow_style=False)
        private(self._host.folders.state)
        self._host.files.replace(self._path, Blob.of(text), mode=0o600)
