"""What is installed, and what is on offer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from natron.drivers import packages
from natron.drivers.packages.actions import expand
from natron.drivers.packages.apt import apt_only
from natron.drivers.packages.manager import Options
from natron.drivers.packages.versions import Spec, without_epoch
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def version(host: Host, *names: Data, versions_as_list: bool = False, **ignored: Data) -> Data:
    """Return a package's installed version, or "" if it is absent; for several names or a glob, a mapping.

    Example: nginx
    """
    manager = packages.choose(host)
    have = manager.inventory()
    named = [each for name in names for each in expand(str(name), have)]
    found = {name: list(manager.versions(manager.normal_name(name))) for name in named}
    return _one_or_all(names, found if versions_as_list else {name: ",".join(own) for name, own in found.items()})


def list_pkgs(host: Host, versions_as_list: bool = False, removed: bool = False, **ignored: Data) -> dict[str, Data]:
    """Return all installed packages with their versions.

    removed: Those instead that are gone but for their configuration.
    Example: versions_as_list=True
    """
    have = packages.choose(host).leftovers() if removed else packages.choose(host).inventory()
    return {name: list(own) if versions_as_list else ",".join(own) for name, own in sorted(have.items())}


def latest_version(
    host: Host, *names: Data, refresh: bool = True, cache_valid_time: float = 0, options: Options, **ignored: Data
) -> Data:
    """Return the version that a package would move to, or "" if there is none; for several names, a mapping.

    Example: nginx refresh=False
    """
    manager = packages.choose(host)
    manager.refresh(refresh, options, cache_valid_time)
    normal = {name: manager.normal_name(name) for name in map(packages.package_name, names)}
    newer = manager.newer(list(normal.values()), options) if names else {}
    return _one_or_all(names, {name: newer[plain] or "" for name, plain in normal.items()})


available_version = latest_version


def upgrade_available(host: Host, name: str, *, refresh: bool = True, options: Options, **ignored: Data) -> bool:
    """Return whether a newer version of a package is on offer.

    Example: nginx
    """
    return bool(latest_version(host, name, refresh=refresh, options=options))


def list_upgrades(host: Host, refresh: bool = True, dist_upgrade: bool = True, *, options: Options) -> dict[str, str]:
    """Return the packages that an upgrade would move, with their new versions.

    Example: refresh=False
    """
    manager = packages.choose(host)
    manager.refresh(refresh, options)
    return manager.upgrades(options, dist_upgrade=dist_upgrade)


def list_repo_pkgs(host: Host, *names: Data, options: Options) -> dict[str, list[str]]:
    """Return the versions on offer of some packages, the newest first.

    Example: nginx curl
    """
    if not names:
        raise Error("name the packages to list")
    manager = packages.choose(host)
    offers = manager.available([packages.package_name(name) for name in names], options)
    return {name: manager.newest_first(versions) for name, versions in offers.items()}


def compare_versions(host: Host, ver1: str, oper: str, ver2: str) -> bool:
    """Return whether two versions compare so.

    Example: 1.2 '<' 1.10
    """
    return Spec(f"{oper}{ver2}").allows(ver1, packages.choose(host).compare)


def list_available(host: Host, *names: Data, options: Options) -> Data:
    """Return the versions of a package that are on offer, oldest first; for several names, a mapping.

    Example: firefox
    """
    manager = packages.choose(host)
    normal = {name: manager.normal_name(name) for name in map(packages.package_name, names)}
    offers = manager.available(list(normal.values()), options) if names else {}
    return _one_or_all(
        names, {name: manager.newest_first(offers.get(plain, ()))[::-1] for name, plain in normal.items()}
    )


def version_cmp(host: Host, pkg1: str, pkg2: str, ignore_epoch: bool = False, **ignored: Data) -> int:
    """Return -1, 0 or 1 as the first version is older than, the same as or newer than the second.

    Example: 1.0~rc1 1.0-1
    """
    return packages.choose(host).compare(*(without_epoch(each) if ignore_epoch else each for each in (pkg1, pkg2)))


def normalize_name(host: Host, name: str) -> str:
    """Return a package's name without the machine's own architecture.

    Example: libc6:amd64
    """
    return packages.choose(host).normal_name(name)


def owner(host: Host, *paths: Data) -> Data:
    """Return the package that a file belongs to; for several files, a mapping.

    Example: /etc/bash.bashrc
    """
    return _one_or_all(paths, {path: packages.choose(host).owner(str(path)) for path in paths})


def file_dict(host: Host, *names: Data) -> dict[str, Data]:
    """Return the files of some packages, or of all, by package.

    Example: nginx
    """
    manager = packages.choose(host)
    have = manager.inventory()
    errors = [f"No package {name} installed" for name in names if name not in have]
    return {"errors": errors, "packages": {name: manager.files(name) for name in names or have if name in have}}


def file_list(host: Host, *names: Data) -> dict[str, Data]:
    """Return the files of some packages, or of all, as one list.

    Example: nginx
    """
    found = file_dict(host, *names)
    return {"errors": found["errors"], "files": sorted({path for own in found["packages"].values() for path in own})}


def info_installed(host: Host, *names: Data, failhard: bool = True, **ignored: Data) -> dict[str, Data]:
    """Return the details of some installed packages, or of all.

    failhard: A package that is absent is an error.
    Example: nginx
    """
    manager = packages.choose(host)
    have = manager.inventory()
    named = [manager.normal_name(each) for name in names or ["*"] for each in expand(str(name), have)]
    if failhard and (absent := [name for name in named if name not in have]):
        raise Error(f"{', '.join(absent)} is not installed")
    return {name: manager.details(name) for name in named if name in have}


def show(host: Host, *names: Data, refresh: bool = False, filter: Data = None) -> dict[str, dict[str, dict[str, str]]]:
    """Return apt's records of some packages, by name and version.

    filter: The fields to keep, as a list or with commas.
    Example: nginx filter=description,provides
    """
    manager = apt_only(host, "show its records")
    manager.refresh(refresh)
    wanted = [str(each).lower() for each in (filter.split(",") if isinstance(filter, str) else filter or ())]
    found: dict[str, dict[str, dict[str, str]]] = {}
    for stanza in manager.run(["apt-cache", "show", "--", *map(str, names)], ok=(0, 100)).stdout.split("\n\n"):
        fields = dict(re.findall(r"(?m)^([\w-]+): (.*)", stanza))
        if "Package" in fields and "Version" in fields:
            versions, version = found.setdefault(fields.pop("Package"), {}), fields.pop("Version")
            versions[version] = {key: value for key, value in fields.items() if not wanted or key.lower() in wanted}
    return found


def list_holds(host: Host) -> list[str]:
    """Return the held packages."""
    return sorted(packages.choose(host).held())


def get_selections(host: Host, pattern: str = "*", state: str | None = None) -> dict[str, list[str]]:
    """Return dpkg's packages by their selection: install, hold, deinstall or purge.

    Example: state=hold
    """
    manager = apt_only(host, "list selections")
    found: dict[str, list[str]] = {}
    for name, entry in sorted(manager.database().entries.items()):
        if fnmatchcase(name, pattern) and state in (None, entry.selection):
            found.setdefault(entry.selection, []).append(name)
    return found


def _one_or_all(asked: tuple[Data, ...], found: Mapping[str, Data]) -> Data:
    if len(asked) > 1 or any("*" in str(name) for name in asked):
        return found
    return next(iter(found.values()), "")
