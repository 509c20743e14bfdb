"""Node's packages. Without `dir`, the global ones are meant."""

from __future__ import annotations

import re
from functools import partial

from natron.drivers import npm, prerequisites
from natron.host import Host
from natron.host.owners import user_id
from natron.host.shell import Variables
from natron.plan import Change, Missing, Plan, Report
from natron.states.file.steps import change, missing_user
from natron.util.data import Data

__all__ = ["bootstrap", "cache_cleaned", "installed", "removed"]


def installed(
    host: Host,
    name: str,
    *,
    pkgs: list[str] | None = None,
    dir: str | None = None,
    user: str | None = None,
    force_reinstall: bool = False,
    registry: str | None = None,
    env: Variables | None = None,
) -> Plan:
    """Keep packages, each written as npm takes it: a name, name@version, a path or a URL.

    Example: {name: typescript@5.4.5}
    """
    if not (yield from _ready(host, dir, user)):
        return
    listing = partial(npm.list_, host, None, dir, user, env)
    before = listing()
    wanted = [name] if pkgs is None else pkgs
    todo = [spec for spec in wanted if force_reinstall or not _has(host, before, spec, dir, user, env)]

    def act() -> Report:
        npm.install(host, None, todo, dir, user, registry, env)
        return {"old": [], "new": todo} if force_reinstall or listing() != before else {}

    if todo:
        yield Change(f"install {', '.join(todo)}", act, {"old": [], "new": todo})


def removed(host: Host, name: str, *, dir: str | None = None, user: str | None = None) -> Plan:
    """Remove a package.

    Example: {name: typescript}
    """
    if not list(_ready(host, dir, user)) and name in npm.list_(host, None, dir, user):
        yield change(f"remove {name}", partial(npm.uninstall, host, name, dir, user), {name: "Removed"}, predicted={})


def bootstrap(host: Host, name: str, *, user: str | None = None, silent: bool = True) -> Plan:
    """Keep the packages that the package.json in the folder `name` asks for.

    Example: {name: /srv/shop}
    """
    if not (yield from _ready(host, name, user)):
        return
    if host.run(["npm", "list", "--all"], cwd=name, user=user, check=False).retcode:
        install = partial(npm.install, host, dir=name, runas=user, silent=silent)
        yield change(f"install the packages of {name}", install, {name: "Bootstrapped"})


def cache_cleaned(host: Host, name: str, *, user: str | None = None, force: bool = False) -> Plan:
    """Remove the package `name` from npm's cache, or with `force` everything.

    Example: {name: typescript}
    """
    if list(_ready(host, None, user)):
        return
    for key in [None] * bool(npm.cache_list(host, None, user)) if force else npm.cache_list(host, name, user):
        clean = partial(npm.cache_clean, host, key, user, force=force)
        yield change(f"remove {key or 'everything'} from npm's cache", clean, {name: "Removed"})


def _has(
    host: Host, listing: dict[str, Data], spec: str, folder: str | None, user: str | None, env: Variables | None
) -> bool:
    if not (named := re.fullmatch(r"((?:@[\w.-]+/)?[\w.-]+)(?:@(.+))?", spec)):
        return any(each.get("resolved", "").endswith(spec) for each in listing.values())
    if named[1] not in listing or named[2] in (None, listing[named[1]]["version"]):
        return named[1] in listing
    return named[1] in npm.list_(host, spec, folder, user, env) and not named[2].isalpha()  # A tag may have moved.


def _ready(host: Host, folder: str | None, user: str | None) -> prerequisites.Ready:
    if user and user_id(host, user) is None:
        yield missing_user(user)
    elif folder and not host.files.is_dir(folder):
        yield Missing(f"the folder {folder}")
    else:
        return (yield from prerequisites.installed(host, "npm"))
    return False
