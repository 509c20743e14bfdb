"""State runs whose states command other hosts. Several may run at once, and they return Salt's envelope."""

from __future__ import annotations

from natron.engine.apply import INTERRUPTED, Names
from natron.host import Host
from natron.util.data import Data


def orchestrate(host: Host, mods: Names, saltenv: str | None = None, test: bool | None = None, **more: Data) -> Data:
    """Run SLS files of `salt.state`, `salt.function` and the like; on a master, as `natron run state.orchestrate`.

    The other arguments are those of `state.sls`.
    Example: orch.deploy pillar='{version: 1.2}'
    """
    return _enveloped(host, "state.sls", mods, saltenv=saltenv, test=test, **more)


def orchestrate_single(host: Host, fun: str, name: str, **more: Data) -> Data:
    """Run one state of an orchestration.

    Example: salt.wheel key.list_all
    """
    return _enveloped(host, "state.single", fun, name, **more)


def orchestrate_high(host: Host, data: Data, **more: Data) -> Data:
    """Run an orchestration that is given as data.

    Example: '{all: {salt.state: [tgt: "*", highstate: true]}}'
    """
    return _enveloped(host, "state.high", data, **more)


def _enveloped(host: Host, function: str, /, *positionals: Data, **keywords: Data) -> dict[str, Data]:
    outcomes = host.functions[function](*positionals, **{**keywords, "concurrent": True})
    if host.retcode != INTERRUPTED:
        host.retcode = int(bool(host.retcode))
    return {"data": {host.options.id: outcomes}, "outputter": "highstate", "retcode": host.retcode}
