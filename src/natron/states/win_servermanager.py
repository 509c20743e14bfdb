"""The roles and features of Windows Server."""

from __future__ import annotations

from functools import partial

from natron.drivers.accounts import names
from natron.drivers.windows import features as driver
from natron.host import Host
from natron.plan import Change, Diff, Plan, Report
from natron.util.data import Data

__all__ = ["installed", "removed"]


def installed(
    host: Host,
    name: str,
    *,
    features: Data = None,
    recurse: bool = False,
    exclude: Data = None,
    source: str | None = None,
    restart: bool = False,
) -> Plan:
    """Keep features installed, with their management tools.

    features: Several, in place of the name.
    recurse: With all their parts, but for those of `exclude`.
    source: Where their files are, if Windows lacks them.
    restart: Restart the machine a minute later, if that is needed.
    Example: {name: Web-Server, recurse: true}
    """
    if todo := driver.to_install(host, names(name if features is None else features), recurse, names(exclude)):
        action = partial(driver.install, host, todo, source, restart)
        yield Change(f"install {', '.join(todo)}", action, _expected(host, todo, "Installed"))


def removed(
    host: Host, name: str, *, features: Data = None, remove_payload: bool = False, restart: bool = False
) -> Plan:
    """Keep features uninstalled.

    remove_payload: Remove their files too.
    Example: {name: Telnet-Client}
    """
    if todo := driver.to_remove(host, names(name if features is None else features), remove_payload):
        action = partial(driver.remove, host, todo, remove_payload, restart)
        expected = _expected(host, todo, "Removed" if remove_payload else "Available")
        yield Change(f"remove {', '.join(todo)}", action, expected)


def _expected(host: Host, todo: list[str], state: str) -> Report:
    return {feature.name: Diff(feature.state, state) for feature in driver.named(host, todo)}
