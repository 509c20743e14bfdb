"""Disable SLS files and state functions, and enable them again."""

from __future__ import annotations

from natron.engine.disabled import SALTS_GRAIN, list_disabled, store, stored
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def disable(host: Host, states: list[str]) -> dict[str, Data]:
    """Keep SLS files, `highstate`, or state functions such as `cmd.*` from running.

    Example: highstate
    """
    names = _split(states)
    store(host, list(dict.fromkeys([*stored(host), *names])))
    return {"res": True, "msg": "\n".join(f"Info: {name} state disabled." for name in names)}


def enable(host: Host, states: list[str]) -> dict[str, Data]:
    """Let what was disabled run again.

    Example: highstate
    """
    names = _split(states)
    store(host, [name for name in stored(host) if name not in names])
    if still := [name for name in list_disabled(host) if name in names]:
        hint = f"grains.remove {SALTS_GRAIN} {still[0]}"
        raise Error(f"the grain {SALTS_GRAIN} still disables {still[0]}", hint=hint)
    return {"res": True, "msg": "\n".join(f"Info: {name} state enabled." for name in names)}


def _split(states: list[str]) -> list[str]:
    return [name.strip() for item in states for name in item.split(",")]
