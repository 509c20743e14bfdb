"""Ask for a state run that someone on the host is to start."""

from __future__ import annotations

from natron.engine.apply import FAILED
from natron.engine.stored import Stored
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data


def _requests(host: Host) -> Stored:
    return Stored(host, "requests")


def request(host: Host, mods: Data = None, name: str = "default", **arguments: Data) -> Data:
    """Do a dry run of `state.apply` with these arguments, and keep them for `state.run_request`.

    Example: nginx name=upgrade
    """
    arguments = {**arguments, "test": True}
    predicted = host.functions["state.apply"](mods, **arguments)
    if isinstance(predicted, dict):  # or else it was refused
        with _requests(host).editing() as pending:
            pending[name] = {"test_run": predicted, "mods": mods, "kwargs": arguments}
    return predicted


def check_request(host: Host, name: str | None = None) -> dict[str, Data]:
    """Return the requests by name, or one of them."""
    pending = _requests(host).read()
    if name is not None and name not in pending:
        raise Error(f"there is no request {name}", hint=did_you_mean(name, pending))
    return pending if name is None else dict(pending[name])


def clear_request(host: Host, name: str | None = None) -> bool:
    """Drop a request, or all of them. Return False if there is none of that name."""
    with _requests(host).editing() as pending:
        if name is None:
            pending.clear()
        return name is None or pending.pop(name, None) is not None


def run_request(host: Host, name: str = "default", **arguments: Data) -> Data:
    """Apply what was requested, as the tree is now. The request is dropped once its states have really run."""
    if not (asked := _requests(host).read().get(name)):
        return {}
    arguments = {**asked["kwargs"], "test": False, **arguments}
    outcomes = host.functions["state.apply"](asked["mods"], **arguments)
    if host.retcode in (0, FAILED) and not arguments["test"] and not arguments.get("mock"):
        clear_request(host, name)
    return outcomes
