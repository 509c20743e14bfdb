"""The mine: results of functions that hosts share through their master. Without one, a host sees only its own."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from natron import match
from natron.errors import Error, Where
from natron.functions import config
from natron.host import Host
from natron.host.files import Blob
from natron.render.filters.formats import jsonable
from natron.util.data import Data, as_list
from natron.util.folders import private

__all__ = ["delete", "flush", "get", "send", "update", "valid"]

FILE = "mine-1.json"


def get(host: Host, tgt: Data, fun: Data, tgt_type: str = "glob", exclude_minion: bool = False) -> dict[str, Data]:
    """Return the stored result of a function by host, or for several functions by function and then by host.

    Example: 'web*' network.ip_addrs
    """
    me, names = host.options.id, fun.split(",") if isinstance(fun, str) else list(fun)
    if host.master:
        target = ("," if tgt_type == "list" else " ").join(tgt) if isinstance(tgt, list) else str(tgt)
        found = host.master.ask("mine_get", target=target, kind=tgt_type, functions=names)
    else:
        subject = match.Subject(me, host.grains, host.pillar, host.options.nodegroups)
        stored = _read(host) if match.matches(tgt, tgt_type, subject) else {}
        found = {name: {me: stored[name]["value"]} for name in names if name in stored}
    if exclude_minion:
        found = {name: {who: it for who, it in by_host.items() if who != me} for name, by_host in found.items()}
    return found.get(fun, {}) if names == [fun] else {name: by_host for name, by_host in found.items() if by_host}


def update(host: Host, clear: bool = False, mine_functions: Data = None) -> bool:
    """Run the functions of `mine_functions`, by default those of the configuration and pillar, and store the results.

    clear: Forget all that was stored before.
    Example: clear=True
    """
    results = {}
    for name, given in (mine_functions or _configured(host)).items():
        try:
            results[name] = _run(host, name, *_arguments(given))
        except Error as error:
            host.warn(f"the mine function {name} failed: {error.message}")
            host.retcode = 1
    return _write(host, {**({} if clear else _read(host)), **results})


def send(host: Host, name: str, *args: Data, **keywords: Data) -> bool:
    """Run a function and store its result. With `mine_function`, the name is an alias for that function.

    With `allow_tgt`, and perhaps `allow_tgt_type`, only the hosts that match can read it.

    Example: addresses mine_function=network.ip_addrs
    """
    return _write(host, {**_read(host), name: _run(host, name, list(args), keywords)})


def delete(host: Host, fun: str) -> bool:
    """Forget the result of one function.

    Example: network.ip_addrs
    """
    return _write(host, {name: value for name, value in _read(host).items() if name != fun})


def flush(host: Host) -> bool:
    """Forget all results."""
    return _write(host, {})


def valid(host: Host) -> dict[str, Data]:
    """Return the configured mine functions that exist."""
    configured = _configured(host).items()
    return {name: it for name, it in configured if _arguments(it)[1].get("mine_function", name) in host.functions}


def inherit(host: Host) -> None:
    """Begin with what the master has of this host, which Salt's minion may have sent."""
    if host.master:
        _write(host, host.master.ask("own_mine"))


def _configured(host: Host) -> Mapping[str, Data]:
    return config.merge(host, "mine_functions") or {}


def _arguments(given: Data) -> tuple[list[Data], dict[str, Data]]:
    entries = as_list(given)
    keywords = {key: value for entry in entries if isinstance(entry, Mapping) for key, value in entry.items()}
    return [entry for entry in entries if not isinstance(entry, Mapping)], keywords


def _run(host: Host, name: str, args: list[Data], keywords: dict[str, Data]) -> Data:
    dotted = keywords.get("mine_function", name)
    if dotted not in host.functions:
        raise Error(f"the function {dotted} is not available")
    own = ("mine_function", "allow_tgt", "allow_tgt_type")
    value = host.functions[dotted](*args, **{key: value for key, value in keywords.items() if key not in own})
    readers = {"target": keywords.get("allow_tgt"), "kind": keywords.get("allow_tgt_type", "glob")}
    return {"value": value, "readers": readers if readers["target"] else None}


def _read(host: Host) -> dict[str, Data]:
    path = os.path.join(host.folders.state, FILE)
    try:
        return dict(json.loads(host.files.text(path) or "{}"))
    except (ValueError, TypeError):
        raise Error("the mine is damaged", hint="run mine.update clear=True", where=Where(path)) from None


def _write(host: Host, results: dict[str, Data]) -> bool:
    path = os.path.join(private(host.folders.state), FILE)
    host.files.replace(path, Blob.of(text := json.dumps(results, default=jsonable)), mode=0o600)
    if host.master:
        host.master.ask("mine", entries=json.loads(text))
    return True
