"""The states that install packages."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from natron.drivers import packages
from natron.drivers.packages import Listing, actions
from natron.drivers.packages.apt import apt_only
from natron.drivers.packages.manager import Manager, Options
from natron.drivers.packages.versions import Spec
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Missing, Plan, Report
from natron.states.pkg.targets import Targets
from natron.util.data import Data, as_list


class Indexes(NamedTuple):
    """When the lists of available packages are refreshed.

    refresh: Before installing; by default once in a run, and again after a repository has changed.
    cache_valid_time: Not if they are younger than this many seconds.
    """

    refresh: bool | None = None
    cache_valid_time: float = 0

    def update(self, manager: Manager, options: Options) -> None:
        manager.refresh(self.refresh, options, self.cache_valid_time)

    def update_to_install(self, manager: Manager, options: Options) -> None:
        if self.refresh is None:
            manager.refresh_if_possible(options, self.cache_valid_time)
        else:
            self.update(manager, options)


def installed(
    host: Host,
    name: str,
    *,
    targets: Targets,
    sources: Listing | None = None,
    indexes: Indexes,
    options: Options,
    hold: bool | None = None,
    update_holds: bool = False,
    allow_updates: bool = False,
    resolve_capabilities: bool = False,
    pkg_verify: Data = False,
    skip_suggestions: bool = False,
) -> Plan:
    """Keep packages installed.

    sources: Package files in place of the name, each as `name: URL`.
    hold: Whether the manager is kept from changing them.
    update_holds: Change a held package too, and hold it again. Naming a version implies this.
    allow_updates: A newer version than the one named will do.
    resolve_capabilities: A name may be a virtual package.
    pkg_verify: Install again a package whose files are damaged; it may list `ignore_types` and `verify_options`.
    skip_suggestions: Take names strictly, as is always done.
    Example: {name: web, pkgs: [nginx, {curl: '>=7.0'}]}
    """
    manager = packages.choose(host)
    if sources and targets.pkgs:
        raise Error("pkgs and sources cannot be used together")
    if sources is not None and not targets.pkgs:
        wanted = {manager.normal_name(each): Spec() for each in sources}
        plan = _plan_files(manager, dict(zip(wanted, sources.values())), options, allow_updates)
    else:
        wanted = targets.specs(manager, name)
        newest = [each for each, spec in wanted.items() if spec.text == "latest"]
        if newest:
            indexes.update(manager, options)
            indexes = Indexes(refresh=False)
            wanted.update({each: Spec(new or "") for each, new in manager.newer(newest, options).items()})
        damaged = [each for each in wanted if pkg_verify and _is_damaged(manager, each, pkg_verify)]
        todo = {
            each: spec
            for each, spec in wanted.items()
            if options.reinstall
            or each in damaged
            or not (_is_there(manager, each, spec.or_newer() if allow_updates else spec, resolve_capabilities))
        }
        if not update_holds:
            _refuse_held(manager, [each for each in newest if each in todo])
        options = options._replace(reinstall=options.reinstall or bool(damaged))
        plan = _plan_install(manager, todo, indexes, options, update_holds, resolve_capabilities)
    steps = list(plan)
    yield from steps
    if hold is not None:
        moving = {each for step in steps if isinstance(step, Change) for each in step.expected}
        yield from _plan_hold(manager, list(wanted), hold, moving)


def latest(
    host: Host,
    name: str,
    *,
    pkgs: Listing | None = None,
    indexes: Indexes,
    options: Options,
    update_holds: bool = False,
) -> Plan:
    """Keep packages at the newest version on offer.

    pkgs: Several packages in one transaction, in place of the name.
    Example: {name: tzdata}
    """
    manager = packages.choose(host)
    names = list(Targets(pkgs=pkgs).specs(manager, name))
    if not names:
        return
    indexes.update(manager, options)
    newer = manager.newer(names, options)
    for each in (each for each, new in newer.items() if new is None):
        yield Missing(f"package {each}", hint="require the state that adds its repository")
    skipped = [each for each in names if options.only_upgrade and not manager.versions(each)]
    todo = {each: Spec(new or "") for each, new in newer.items() if new != "" and each not in skipped}
    if not update_holds:
        _refuse_held(manager, list(todo))
    yield from _plan_install(manager, todo, Indexes(refresh=False), options, update_holds)


def uptodate(
    host: Host,
    name: str,
    *,
    refresh: bool = False,
    cache_valid_time: float = 0,
    pkgs: Listing | None = None,
    dist_upgrade: bool = False,
    options: Options,
) -> Plan:
    """Upgrade all packages, or those of `pkgs`.

    dist_upgrade: Also where that adds or removes other packages.
    Example: {name: everything, refresh: true}
    """
    manager = packages.choose(host)
    manager.refresh(refresh, options, cache_valid_time)
    offers, held = manager.upgrades(options, dist_upgrade=dist_upgrade or bool(pkgs)), manager.held()
    offers = {each: new for each, new in offers.items() if each not in held}
    if pkgs is not None:
        todo = {each: Spec(offers[each]) for each in map(manager.normal_name, pkgs) if each in offers}
        yield from _plan_install(manager, todo, Indexes(refresh=False), options, False)
    elif offers:
        expected = {each: Diff(_version(manager, each), new) for each, new in offers.items()}
        upgrade = partial(manager.upgrade, options, dist_upgrade=dist_upgrade)
        yield Change(f"upgrade {len(offers)} packages", partial(manager.transaction, upgrade), expected)


def downloaded(host: Host, name: str, *, targets: Targets, options: Options) -> Plan:
    """Fetch packages into apt's cache, to be installed later.

    Example: {name: postgresql}
    """
    manager = apt_only(host, "list what it has downloaded")

    def absent(wanted: Mapping[str, Spec]) -> dict[str, Spec]:
        cached = manager.downloaded()
        return {
            each: spec
            for each, spec in wanted.items()
            if not any(spec.allows(version, manager.compare) for version in cached.get(each, ()))
        }

    def download() -> Report:
        manager.refresh_if_possible(options)
        manager.install(manager.resolve(todo, options), options._replace(downloadonly=True, reinstall=True))
        return {each: Diff("", ",".join(manager.downloaded()[each])) for each in todo if each not in absent(todo)}

    if todo := absent(targets.specs(manager, name)):
        yield Change(f"download {', '.join(todo)}", download, {each: Diff("", "downloaded") for each in todo})


def group_installed(
    host: Host, name: str, *, skip: list[str] | None = None, include: list[str] | None = None, options: Options
) -> Plan:
    """Keep the mandatory and default packages of one of dnf's groups installed.

    skip: Default packages to leave out.
    include: Optional packages to add.
    Example: {name: Development Tools}
    """
    from natron.drivers.packages.dnf import Dnf

    manager = packages.choose(host)
    if not isinstance(manager, Dnf):
        raise manager.lacks("install groups")
    group = manager.group(packages.package_name(name), options)
    if not group:
        yield Missing(f"package group {name}", hint="require the state that adds its repository")
    names = [*group.get("mandatory", ()), *(each for each in group.get("default", ()) if each not in (skip or ()))]
    todo = {each: Spec() for each in (*names, *(include or ())) if each not in manager.inventory()}
    yield from _plan_install(manager, todo, Indexes(), options, False)


def _version(manager: Manager, name: str) -> str:
    return ",".join(manager.versions(name))


def _is_there(manager: Manager, name: str, spec: Spec, capabilities: bool) -> bool:
    return manager.satisfies(name, spec) or (capabilities and not spec.text and bool(manager.providers(name)))


def _is_damaged(manager: Manager, name: str, settings: Data) -> bool:
    parts = [part for part in as_list(settings) if isinstance(part, Mapping)]
    ignored = [word for part in parts for word in part.get("ignore_types", ())]
    flags = [word for part in parts for word in part.get("verify_options", ())]
    return name in manager.inventory() and not manager.is_intact(name, ignored, flags)


def _refuse_held(manager: Manager, names: list[str]) -> None:
    if names and (held := manager.held() & {*map(manager.package_of, names)}):
        raise Error(f"{', '.join(sorted(held))} is held", hint="set `update_holds: true` to upgrade it all the same")


def _plan_install(
    manager: Manager,
    todo: Mapping[str, Spec],
    indexes: Indexes,
    options: Options,
    update_holds: bool,
    capabilities: bool = False,
) -> Plan:
    def install() -> Report:
        indexes.update_to_install(manager, options)
        report = actions.install(manager, todo, options, update_holds=update_holds)
        for each, spec in () if options.downloadonly else todo.items():
            if not _is_there(manager, manager.normal_name(each), spec, capabilities):
                real = manager.providers(each) if each not in manager.inventory() else []
                hint = f"it is virtual: name {real[0]}, or set `resolve_capabilities: true`" if real else None
                raise Error(f"{manager.name} did not install {each} {spec.text}".rstrip(), hint=hint, report=report)
        again = {each: Diff(_version(manager, each), _version(manager, each)) for each in todo if options.reinstall}
        return {**again, **report}

    if todo:
        expected = {each: Diff(_version(manager, each), spec.text or "installed") for each, spec in todo.items()}
        yield Change(f"install {', '.join(todo)}{manager.install_remark}", install, expected)


def _plan_files(manager: Manager, sources: Mapping[str, str], options: Options, allow_updates: bool) -> Plan:
    from natron.tree.fetch import fetch

    def spec_of(name: str) -> Spec:
        return Spec(manager.file_version(fetch(manager.host, sources[name])), ignore_epoch=False)

    def is_current(name: str) -> bool:
        if options.reinstall or name not in manager.inventory():
            return False
        return manager.satisfies(name, spec_of(name).or_newer() if allow_updates else spec_of(name))

    def install() -> Report:
        files = [fetch(manager.host, sources[name]) for name in todo]
        wanted = {name: Spec(manager.file_version(file), ignore_epoch=False) for name, file in zip(todo, files)}
        report = actions.install(manager, wanted, options, files=files)
        if wrong := [name for name, spec in wanted.items() if not manager.satisfies(name, spec)]:
            hint = "each key of sources must be the name of the package in its file"
            raise Error(f"{', '.join(wrong)} is still not installed", hint=hint, report=report)
        return report

    if unnamed := [name for name, url in sources.items() if not url]:
        raise Error(f"{unnamed[0]} has no file", hint="write each of sources as `name: URL`")
    if todo := [name for name in sources if not is_current(name)]:
        expected = {name: Diff(_version(manager, name), "installed") for name in todo}
        yield Change(f"install {', '.join(todo)}", install, expected)


def _plan_hold(manager: Manager, names: list[str], hold: bool, moving: set[str]) -> Plan:
    held = manager.held()
    if todo := [name for name in names if (manager.package_of(name) in held) != hold]:
        states = ("install", "hold") if hold else ("hold", "install")
        expected = {name: Diff(*states) for name in todo if name not in moving}  # the others report their versions
        verb = "hold" if hold else "release"
        yield Change(f"{verb} {', '.join(todo)}", partial(manager.set_held, todo, hold), expected)
