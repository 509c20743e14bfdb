"""States that change nothing, for trying out requisites and for stopping a run on purpose."""

from __future__ import annotations

import os

from natron.arguments import BadArgument
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Note, Plan
from natron.util.data import Data, traverse

__all__ = """
    check_pillar configurable_test_state fail_with_changes fail_without_changes mod_watch nop show_notification
    succeed_with_changes succeed_without_changes
""".split()

_PRETENCE = {"testing": {"old": "Unchanged", "new": "Something pretended to change"}}


def nop(host: Host, name: str, *, comment: str = "Success!", triggered: bool = False, **anything: Data) -> Plan:
    """Succeed and change nothing, whatever the arguments."""
    if triggered:
        changed = [f"{low['state']}: {low['__id__']}" for low in host.current.triggers]
        yield Note("Watch statement fired.", {"Requisites with changes": changed})
    else:
        yield Note(comment)


succeed_without_changes = nop


def succeed_with_changes(host: Host, name: str, *, comment: str = "Success!", **anything: Data) -> Plan:
    """Succeed and pretend to change something."""
    yield Note(comment)
    yield Change("pretend to change something", lambda: None, _PRETENCE)


def mod_watch(host: Host, name: str, **anything: Data) -> Plan:
    """React as these states do to `watch`: succeed, and list the watched states that have changed."""
    yield from nop(host, name, triggered=True)


def fail_without_changes(
    host: Host, name: str, *, comment: str = "Failure!", triggered: bool = False, **anything: Data
) -> Plan:
    """Fail and change nothing. As in Salt, a reaction to `watch` takes the place of the failure."""
    if not triggered:
        raise Error(comment)
    yield from mod_watch(host, name)


def fail_with_changes(host: Host, name: str, *, comment: str = "Failure!", **anything: Data) -> Plan:
    """Fail and pretend to change something."""

    def fail() -> None:
        raise Error(comment, report=_PRETENCE)

    yield Change("pretend to change something, and fail", fail, _PRETENCE)


def configurable_test_state(
    host: Host,
    name: str,
    *,
    changes: Data = True,
    result: Data = True,
    comment: str = "",
    warnings: list[str] | None = None,
    allow_test_mode_failure: bool = False,
    dry_run: bool = False,
    triggered: bool = False,
) -> Plan:
    """Have the result and the changes that the arguments ask for: true, false or "Random".

    allow_test_mode_failure: Fail in a dry run too.
    Example: {name: probe, changes: false, result: false, comment: Not on this platform}
    """
    changing, succeeding = _choice("changes", changes), _choice("result", result)
    for warning in warnings or ():
        host.warn(warning)
    if not succeeding and (allow_test_mode_failure or not (changing or dry_run or triggered)):
        raise Error(comment or "Failure!", report=_PRETENCE if changing else None)
    if changing:
        yield from (succeed_with_changes if succeeding else fail_with_changes)(host, name, comment=comment)
    else:
        yield from nop(host, name, comment=comment, triggered=triggered)


def show_notification(host: Host, name: str, *, text: Data, triggered: bool = False, **anything: Data) -> Plan:
    """Show a text as the state's comment.

    Example: {name: reminder, text: Reboot when convenient}
    """
    yield from nop(host, name, comment=str(text), triggered=triggered)


def check_pillar(
    host: Host,
    name: str,
    *,
    present: list[str] | None = None,
    boolean: list[str] | None = None,
    integer: list[str] | None = None,
    string: list[str] | None = None,
    listing: list[str] | None = None,
    dictionary: list[str] | None = None,
    verbose: bool = False,
) -> Plan:
    """Fail unless the pillar has these keys, with values of these types.

    verbose: Name the keys that are fine too.
    Example: {name: settings, present: [db:host], integer: [db:port]}
    """
    wanted = {object: present, bool: boolean, int: integer, str: string, list: listing, dict: dictionary}
    faults = []
    for kind, keys in wanted.items():
        for key in keys or ():
            value = traverse(host.pillar, key)
            if value is None:
                faults.append(f"the pillar key {key} is missing")
            elif not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
                faults.append(f"the pillar key {key} is of the type {type(value).__name__}, not {kind.__name__}")
            elif verbose:
                yield Note(f"The pillar key {key} is fine")
    if faults:
        raise Error("; ".join(faults))


def _choice(key: str, value: Data) -> bool:
    if str(value).lower() == "random":
        return os.urandom(1)[0] < 128
    if str(value).lower() not in ("true", "false"):
        raise BadArgument(key, f"{key} is {value}", hint='use true, false or "Random"')
    return str(value).lower() == "true"
