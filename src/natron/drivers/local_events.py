"""Hand the events that arise on this machine to those who listen here. Each listener has a folder that it empties."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

from natron.host import Host, read_only
from natron.util.data import Data
from natron.util.folders import private

_FOLDER = "listeners"
_POLL_S = 0.1
_GONE_S = 60  # a listener that has not touched its folder for so long was killed


def tell(host: Host, tag: str, data: Data) -> None:
    with suppress(OSError), read_only.trusted():
        for listener in list(os.scandir(os.path.join(host.folders.state, _FOLDER))):
            with suppress(OSError):  # it has just left
                if time.time() - os.stat(os.path.join(listener.path, "alive")).st_mtime > _GONE_S:
                    shutil.rmtree(listener.path)
                    continue
                path = os.path.join(listener.path, f"{time.time_ns()}-{os.getpid()}")
                with open(path, "w", encoding="utf-8") as out:
                    json.dump(host.secrets.hide_within([tag, data]), out, default=str, skipkeys=True)
                os.rename(path, f"{path}.json")


def listen(host: Host) -> Iterator[tuple[str, Data]]:
    with tempfile.TemporaryDirectory(dir=private(host.folders.state, _FOLDER)) as folder:
        while True:
            open(os.path.join(folder, "alive"), "w").close()
            for name in sorted(name for name in os.listdir(folder) if name.endswith(".json")):
                with open(path := os.path.join(folder, name), encoding="utf-8") as stream:
                    tag, data = json.load(stream)
                os.unlink(path)
                yield tag, data
            time.sleep(_POLL_S)
