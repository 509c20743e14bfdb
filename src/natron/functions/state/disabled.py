"""SLS files and state functions that are not to run on this host for now."""

from __future__ import annotations

import os
from typing import Any

from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.util.folders import private

FORMAT = 1
SALTS_GRAIN = "state_runs_disabled"


def list_disabled(host: Host) -> list[str]:
    """Return the disabled SLS files and state functions, with those that Salt's grain names."""
    return list(dict.fromkeys([*_stored(host), *map(str, host.grains.get(SALTS_GRAIN) or ())]))


def disable(host: Host, states: list[str]) -> dict[str, Any]:
    """Keep SLS files, `highstate`, or state functions such as `cmd.*` from running.

    Example: highstate
    """
    names = _split(states)
    _store(host, list(dict.fromkeys([*_stored(host), *names])))
    return {"res": True, "msg": "\n".join(f"Info: {name} state disabled." for name in names)}


def enable(host: Host, states: list[str]) -> dict[str, Any]:
    """Let what was disabled run again.

    Example: highstate
    """
    names = _split(states)
    _store(host, [name for name in _stored(host) if name not in names])
    if still := [name for name in list_disabled(host) if name in names]:
        raise Error(
            f"the grain {SALTS_GRAIN} still disables {still[0]}", hint=f"grains.remove {SALTS_GRAIN} {still[0]}"
        )
    return {"res": True, "msg": "\n".join(f"Info: {name} state enabled." for name in names)}


def _split(states: list[str]) -> list[str]:
    return [name.strip() for item in states for name in item.split(",")]


def _path(host: Host) -> str:
    return os.path.join(host.folders.state, "disabled.json")


def _stored(host: Host) -> list[str]:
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


def _store(host: Host, names: list[str]) -> None:
    import json

    private(host.folders.state)
    host.files.replace(_path(host), Blob.of(json.dumps({"format": FORMAT, "disabled": names})), mode=0o600)
