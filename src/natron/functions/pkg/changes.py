"""Install, remove and hold packages. Each returns the old and new versions of all that moved."""

from __future__ import annotations

import re

from natron.drivers import packages
from natron.drivers.packages import Listing, actions
from natron.drivers.packages.apt import apt_only
from natron.drivers.packages.manager import USUAL, Manager, Options
from natron.drivers.packages.versions import Spec
from natron.errors import Error
from natron.host import Host
from natron.plan import Report
from natron.util.data import Data


def install(
    host: Host,
    name: str | None = None,
    refresh: bool = False,
    *,
    version: str | None = None,
    pkgs: Listing | None = None,
    sources: Listing | None = None,
    debconf: str | None = None,
    ignore_epoch: bool | None = None,
    update_holds: bool = False,
    cache_valid_time: float = 0,
    options: Options,
    **ignored: Data,
) -> Report:
    """Install packages, or move them to the newest version. It takes the options of `pkg.installed`.

    debconf: A file of answers to set first.
    Example: nginx refresh=True
    """
    manager = packages.choose(host)
    if debconf:
        from natron.functions.debconf import set_file

        set_file(host, debconf)
    manager.refresh(refresh, options, cache_valid_time)
    if sources:
        from natron.tree.fetch import fetch

        files = [fetch(host, url) for url in sources.values()]
        wanted = {each: Spec(manager.file_version(file)) for each, file in zip(sources, files)}
        return actions.install(manager, wanted, options, files=files)
    wanted = _named(manager, name, pkgs, version, ignore_epoch)
    newer = manager.newer([each for each in wanted if not wanted[each].text], options) if manager.name != "apt" else {}
    movable = manager.inventory().keys() - (manager.held() if newer and not update_holds else set())
    wanted.update({each: Spec(new) for each, new in newer.items() if new and manager.package_of(each) in movable})
    return actions.install(manager, wanted, options, update_holds=update_holds)


def remove(
    host: Host, name: str | None = None, pkgs: Listing | None = None, *, options: Options, **ignored: Data
) -> Report:
    """Remove packages. A name may be a glob.

    Example: telnet,rsh-client
    """
    return _remove(packages.choose(host), name, pkgs, options, purge=False)


def purge(
    host: Host, name: str | None = None, pkgs: Listing | None = None, *, options: Options, **ignored: Data
) -> Report:
    """Remove packages with their configuration.

    Example: telnet
    """
    return _remove(packages.choose(host), name, pkgs, options, purge=True)


def upgrade(
    host: Host, refresh: bool = True, dist_upgrade: bool = False, *, cache_valid_time: float = 0, options: Options
) -> Report:
    """Upgrade all packages.

    dist_upgrade: Also where that adds or removes other packages.
    Example: dist_upgrade=True
    """
    manager = packages.choose(host)
    manager.warn_of_unknown(options)
    manager.refresh(refresh, options, cache_valid_time)
    return manager.transaction(lambda: manager.upgrade(options, dist_upgrade=dist_upgrade))


def refresh_db(host: Host, cache_valid_time: float = 0, *, options: Options, **ignored: Data) -> Data:
    """Refresh the lists of available packages.

    With apt, return for each list true if it was fetched, null if it was current, and false if it was passed over.

    cache_valid_time: Not if they are younger than this many seconds.
    Example: cache_valid_time=3600
    """
    outcome = packages.choose(host).refresh(True, options, cache_valid_time)
    return True if outcome is None else outcome


def autoremove(host: Host, list_only: bool = False, purge: bool = False) -> Data:
    """Remove the packages that apt installed for others which are gone.

    list_only: Return their names and remove nothing.
    Example: purge=True
    """
    manager = apt_only(host, "remove unneeded packages")
    names = sorted(re.findall(r"^Remv (\S+)", manager.simulate("autoremove", USUAL), re.MULTILINE))
    return names if list_only else manager.transaction(lambda: manager.remove(names, USUAL, purge=purge))


def set_selections(
    host: Host, path: str | None = None, selection: Data = None, *, saltenv: str | None = None
) -> Report:
    """Set dpkg's selections, from a file for `dpkg --set-selections` or a mapping of selections to packages.

    Example: selection='{hold: [nginx]}'
    """
    from natron.drivers.sources import contents

    manager = apt_only(host, "set selections")
    if bool(path) == isinstance(selection, dict):
        raise Error("give either a path, or a mapping as selection")
    listed = "".join(f"{name} {state}\n" for state in selection or {} for name in Listing.parse(selection[state]))
    before = manager.database().entries
    host.run(["dpkg", "--set-selections"], stdin=contents(host, path, None, {}, saltenv).read() if path else listed)
    after = manager.database().entries
    old = {name: before[name].selection if name in before else "" for name in after}
    return {name: {"old": old[name], "new": new.selection} for name, new in after.items() if new.selection != old[name]}


def hold(host: Host, name: str | None = None, pkgs: Listing | None = None, sources: Listing | None = None) -> Report:
    """Keep the manager from changing packages.

    Example: nginx
    """
    manager = packages.choose(host)
    return actions.set_held(manager, list(_named(manager, name, pkgs or sources)), True)


def unhold(host: Host, name: str | None = None, pkgs: Listing | None = None, sources: Listing | None = None) -> Report:
    """Let the manager change packages.

    Example: nginx
    """
    manager = packages.choose(host)
    return actions.set_held(manager, list(_named(manager, name, pkgs or sources)), False)


def _remove(manager: Manager, name: str | None, pkgs: Listing | None, options: Options, *, purge: bool) -> Report:
    names = actions.removable(manager, _named(manager, name, pkgs), purge=purge)
    return actions.remove(manager, names, options, purge=purge)


def _named(
    manager: Manager,
    name: str | None,
    pkgs: Listing | None,
    version: str | None = None,
    ignore_epoch: bool | None = None,
) -> dict[str, Spec]:
    if not pkgs and not name:
        raise Error("name a package, or give pkgs")
    listed = pkgs or {packages.package_name(each): version or "" for each in str(name).split(",")}
    specs = {each: Spec("" if text == "latest" else text, ignore_epoch) for each, text in listed.items()}
    return {manager.normal_name(each): spec for each, spec in specs.items()}
