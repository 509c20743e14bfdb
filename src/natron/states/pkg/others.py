"""The states that remove and hold packages."""

from __future__ import annotations

from functools import partial

from natron.drivers import packages
from natron.drivers.packages import actions
from natron.drivers.packages.manager import Manager, Options
from natron.host import Host
from natron.plan import Change, Diff, Plan
from natron.states.pkg.targets import Targets


def removed(host: Host, name: str, *, targets: Targets, options: Options) -> Plan:
    """Keep packages uninstalled; with a version, only that one. A name may be a glob.

    Example: {name: telnet}
    """
    yield from _plan_removal(packages.choose(host), name, targets, options, purge=False)


def purged(host: Host, name: str, *, targets: Targets, options: Options) -> Plan:
    """Keep packages uninstalled, with their configuration gone too.

    Example: {name: telnet}
    """
    yield from _plan_removal(packages.choose(host), name, targets, options, purge=True)


def held(host: Host, name: str, *, targets: Targets, replace: bool = False) -> Plan:
    """Keep the manager from changing packages.

    replace: Release all others.
    Example: {name: linux-image-amd64}
    """
    manager = packages.choose(host)
    wanted, have = _packages(manager, name, targets), manager.held()
    yield from _plan_holds(manager, wanted - have, True)
    yield from _plan_holds(manager, have - wanted if replace else set(), False)


def unheld(host: Host, name: str, *, targets: Targets, all: bool = False) -> Plan:
    """Let the manager change packages.

    all: Release every held package.
    Example: {name: linux-image-amd64}
    """
    manager = packages.choose(host)
    names = manager.held() if all else manager.held() & _packages(manager, name, targets)
    yield from _plan_holds(manager, names, False)


def _packages(manager: Manager, name: str, targets: Targets) -> set[str]:
    return {*map(manager.package_of, targets.specs(manager, name))}


def _plan_removal(manager: Manager, name: str, targets: Targets, options: Options, *, purge: bool) -> Plan:
    if todo := actions.removable(manager, targets.specs(manager, name), purge=purge):
        verb = "purge" if purge else "remove"
        expected = {each: Diff("", f"{verb}d") for each in todo}
        action = partial(actions.remove, manager, todo, options, purge=purge)
        yield Change(f"{verb} {', '.join(todo)}", action, expected)


def _plan_holds(manager: Manager, names: set[str], hold: bool) -> Plan:
    if todo := sorted(names):
        expected = dict.fromkeys(todo, Diff("install", "hold") if hold else Diff("hold", "install"))
        action = partial(actions.set_held, manager, todo, hold)
        yield Change(f"{'hold' if hold else 'release'} {', '.join(todo)}", action, expected)
