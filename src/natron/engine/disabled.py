"""SLS files and state functions that are not to run on this host for now."""

from __future__ import annotations

import os

from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.util.folders import private

FORMAT = 1
SALTS_GRAIN = "state_runs_disabled"


def list_disabled(host: Host) -> list[str]:
    """Return the disabled SLS files and state functions, with those that Salt's grain names."""
    return list(dict.fromkeys([*stored(host), *map(str, host.grains.get(SALTS_GRAIN) or ())]))


def _path(host: Host) -> str:
    return os.path.join(host.folders.state, "disabled.json")


def stored(host: Host) -> list[str]:
    text = host.files.text(_path(host))
    if text is None:
        return []
    import json

    try:
        stored = json.loads(text)
        if stored["format"] == FORMAT:
            return list(stored["disabled"])
    except (ValueError, KeyError, TypeError):
        pass
    raise Error("this list of disabled states is damaged, or from a later release", where=Where(_path(host)))


def store(host: Host, names: list[str]) -> None:
    import json

    private(host.folders.state)
    host.files.replace(_path(host), Blob.of(json.dumps({"format": FORMAT, "disabled": names})), mode=0o600)
