"""What every package manager provides. A manager knows its commands, and nothing of states."""

from __future__ import annotations

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cmp_to_key
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from natron.drivers.packages.versions import Spec
from natron.errors import Error
from natron.host import Host
from natron.host.shell import Variables
from natron.plan import Report
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host.process import Completed

Inventory = Mapping[str, list[str]]  # a name may be installed in several versions, as kernels are
Refreshed = Mapping[str, "bool | None"]  # an index was fetched, was passed over, or (None) was current
Exact = Mapping[str, str]  # names to versions; the empty one leaves the choice to the manager


class Options(NamedTuple):
    """How packages are installed. One that the machine's manager lacks is warned of.

    fromrepo: The repository to install from; for apt, the release.
    skip_verify: Install unsigned packages too.
    reinstall: Install again what is installed.
    install_recommends: Also install what the packages recommend; `no_recommends` is its opposite.
    only_upgrade: Never install what is absent.
    force_conf_new: For apt, replace edited configuration files.
    force_yes: For apt, go on where it sees danger.
    enablerepo, disablerepo, disableexcludes, setopt: As the options of dnf.
    sysupgrade: For pacman, upgrade all packages too; by default only where the install would be a partial upgrade.
    taps: Homebrew's taps to add first.
    extra_install_flags: On Windows, more flags for the installer.
    options: More words for the manager's command line.
    env: Variables for the manager.
    """

    fromrepo: str | None = None
    skip_verify: bool = False
    reinstall: bool = False
    downloadonly: bool = False
    install_recommends: bool = True
    no_recommends: bool = False
    only_upgrade: bool = False
    force_conf_new: bool = False
    force_yes: bool = False
    enablerepo: list[str] | None = None
    disablerepo: list[str] | None = None
    disableexcludes: str | None = None
    setopt: list[str] | None = None
    sysupgrade: bool | None = None
    taps: list[str] | None = None
    extra_install_flags: str | None = None
    options: list[str] | None = None
    env: Variables | None = None


USUAL = Options()


class Unreachable(Error):
    """A refresh that left some repository's index as it was."""


class Manager(ABC):
    name: ClassVar[str]
    honours: ClassVar[str] = ""  # the fields of Options that it knows, besides `only_upgrade`, `options` and `env`
    install_remark: ClassVar[str] = ""  # what else an install may do
    lock_message: ClassVar[str] = r"(?!)"  # what it prints when it gives up on another's lock
    variables: ClassVar[Mapping[str, str]] = {}

    def __init__(self, host: Host) -> None:
        self.host = host
        self.is_fresh = False  # whether this run has refreshed the indexes since their sources last changed
        self._unreachable = False

    def sources_changed(self) -> None:
        self.is_fresh = self._unreachable = False

    @staticmethod
    @abstractmethod
    def compare(a: str, b: str) -> int: ...

    @abstractmethod
    def read_inventory(self) -> Inventory: ...

    @abstractmethod
    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        """Return the versions on offer of each name that has any, in the manager's order of preference."""

    @abstractmethod
    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]: ...

    @abstractmethod
    def update_indexes(self, options: Options) -> Refreshed | None:
        """Return what became of each index, if the manager tells."""

    @abstractmethod
    def install(self, wanted: Exact, options: Options) -> None: ...

    @abstractmethod
    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None: ...

    @abstractmethod
    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None: ...

    def normal_name(self, name: str) -> str:
        """Return a name as the inventory spells it."""
        return name

    def package_of(self, name: str) -> str:
        """Return the package that a normal name asks for, without a part that says where it is to come from."""
        return name

    def versions(self, name: str) -> list[str]:
        """Return the installed versions."""
        return self.inventory().get(self.package_of(name), [])

    def providers(self, capability: str) -> list[str]:
        """Return the installed packages that provide a virtual one."""
        return []

    def leftovers(self) -> Inventory:
        """Return the removed packages whose configuration is still there."""
        return {}

    def unfinished(self) -> Inventory:
        """Return the packages whose installation or removal stopped halfway."""
        return {}

    def held(self) -> set[str]:
        return set()

    def set_held(self, names: Sequence[str], held: bool) -> None:
        raise self.lacks("hold packages")

    def file_version(self, path: str) -> str:
        raise self.lacks("install package files")

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        raise self.lacks("install package files")

    def owner(self, path: str) -> str:
        raise self.lacks("say which package owns a file")

    def files(self, name: str) -> list[str]:
        raise self.lacks("list a package's files")

    def is_intact(self, name: str, ignore_types: Sequence[str], flags: Sequence[str]) -> bool:
        raise self.lacks("verify packages")

    def details(self, name: str) -> dict[str, Data]:
        return {"name": name, "version": ",".join(self.inventory()[name])}

    def inventory(self) -> Inventory:
        return self.host.fact(self._read_inventory)

    def _read_inventory(self, host: Host) -> Inventory:
        return self.read_inventory()

    def refresh(self, asked: bool | None, options: Options = USUAL, valid_for: float = 0) -> Refreshed | None:
        """Update the indexes if asked to, or by default once in a run."""
        outcome: Refreshed | None = {}
        if (asked or (asked is None and not self.is_fresh)) and not (valid_for and self.index_age() < valid_for):
            outcome = self.update_indexes(options)
            self.is_fresh = True
        return outcome

    def refresh_if_possible(self, options: Options, valid_for: float = 0) -> None:
        """Refresh once in a run for an install, which need not fail for a repository that it may not use."""
        try:
            if not self._unreachable:
                self.refresh(None, options, valid_for)
        except Unreachable as error:
            self._unreachable = True
            self.host.warn(error)

    def index_age(self) -> float:
        return float("inf")

    def newest_first(self, versions: Iterable[str]) -> list[str]:
        return sorted(set(versions), key=cmp_to_key(self.compare), reverse=True)

    def preferring(self, choice: Sequence[str], versions: Iterable[str]) -> list[str]:
        """Order versions: the newest of `choice`, those older than it, and last the newer ones that it passed over."""
        ordered, best = self.newest_first(versions), self.newest_first(choice)[:1]
        return sorted(ordered, key=lambda version: any(self.compare(version, each) > 0 for each in best))

    def satisfies(self, name: str, spec: Spec) -> bool:
        return any(spec.allows(version, self.compare) for version in self.versions(name))

    def resolve(self, wanted: Mapping[str, Spec], options: Options) -> dict[str, str]:
        """Choose, of the versions that each spec allows, the one that the manager prefers."""
        named = [name for name, spec in wanted.items() if spec.text]
        offers = self.available(named, options) if named else {}
        exact = dict.fromkeys(wanted, "")
        for name in named:
            versions = offers.get(name, [])
            exact[name] = next((each for each in versions if wanted[name].allows(each, self.compare)), "")
            if not exact[name]:
                hint = f"on offer: {', '.join(versions[:10])}" if versions else "no repository has the package"
                raise Error(f"{name} is not available in the version {wanted[name].text}", hint=hint)
        return exact

    def newer(self, names: Sequence[str], options: Options) -> dict[str, str | None]:
        """Return the version to move each name to: empty if it is the latest, and None if it is unknown."""
        offers = self.available(names, options)
        best = {name: offers[name][0] if offers.get(name) else "" if self.versions(name) else None for name in names}
        return {
            name: "" if offer and any(self.compare(own, offer) >= 0 for own in self.versions(name)) else offer
            for name, offer in best.items()
        }

    def transaction(self, action: Callable[[], None]) -> Report:
        """Perform `action` and return all that really moved, dependencies included, even if it fails."""
        before, unfinished = self.inventory(), self.unfinished()
        try:
            action()
        except Error as error:
            error.report = self._moved_since(before, unfinished)
            raise
        return self._moved_since(before, unfinished)

    def _moved_since(self, before: Inventory, unfinished: Inventory) -> Report:
        self.host.changed()
        cleared = {name: own for name, own in unfinished.items() if name not in self.unfinished()}
        return {**differences(cleared, {}), **differences(before, self.inventory())}

    def warn_of_unknown(self, options: Options) -> None:
        if options.downloadonly and "downloadonly" not in self.honours:
            raise self.lacks("download packages without installing them")
        for field, value, usual in zip(Options._fields, options, USUAL):
            if value != usual and field not in (*self.honours.split(), "only_upgrade", "options", "env"):
                self.host.warn(f"{self.name} has no use for `{field}`, so it is ignored")

    def run(self, argv: Sequence[str], options: Options = USUAL, *, ok: Sequence[int] | None = (0,)) -> Completed:
        """Run one of the manager's commands, and wait while another holds its lock. `ok=None` takes any status."""
        deadline = time.monotonic() + self.host.options.pkg_lock_timeout
        env = {"LC_ALL": "C.UTF-8", "LANGUAGE": "C", **self.variables, **(options.env or {})}
        while True:
            done = self.host.run(argv, env=env, check=False, user=self.account(), cwd=self.working_folder())
            locked = done.retcode and re.search(self.lock_message, done.stderr + done.stdout)
            if not locked or time.monotonic() >= deadline:
                break
            self.host.warn(f"waiting for another program to release the lock of {self.name}")
            time.sleep(1)
        if locked or (ok is not None and done.retcode not in ok):
            hint = "`pkg_lock_timeout` in the configuration sets the seconds to wait" if locked else None
            raise self._failure(done, hint)
        return done

    def _failure(self, done: Completed, hint: str | None = None) -> Error:
        said = "\n".join([*done.stdout.strip().splitlines()[-10:], *done.stderr.strip().splitlines()[-20:]])
        return Error(f"{self.name} exited with {done.retcode}: {said}", hint=hint)

    def fetch_indexes(self, argv: Sequence[str], options: Options, *, warning: str, ok: Sequence[int] = (0,)) -> str:
        """Run a refresh, and return its output. `warning` finds the lines about a repository that it could not read."""
        done = self.run(argv, options, ok=None)
        if missed := re.findall(f"(?m)^.*(?:{warning}).*", f"{done.stdout}\n{done.stderr}"):
            raise Unreachable("\n".join([f"{self.name} could not refresh every repository:", *missed]))
        if done.retcode not in ok:
            raise self._failure(done)
        return done.stdout

    def lines(self, argv: Sequence[str], options: Options = USUAL, *, ok: Sequence[int] | None = (0,)) -> list[str]:
        return [line for line in self.run(argv, options, ok=ok).stdout.splitlines() if line.strip()]

    @contextmanager
    def linked(self, paths: Sequence[str], suffix: str) -> Iterator[list[str]]:
        """Give files the suffix by which a manager tells them from names."""
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            links = [f"{folder}/{number}{suffix}" for number in range(len(paths))]
            for path, link in zip(paths, links):
                os.symlink(os.path.abspath(path), link)
            yield links

    def account(self) -> str | None:
        return None

    def working_folder(self) -> str | None:
        return "/"

    def lacks(self, ability: str) -> Error:
        return Error(f"{self.name} cannot {ability}")


def differences(before: Inventory, after: Inventory) -> Report:
    moved = (name for name in {**before, **after} if before.get(name) != after.get(name))
    return {name: {"old": ",".join(before.get(name, ())), "new": ",".join(after.get(name, ()))} for name in moved}


def grouped(pairs: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, version in pairs:
        if version not in found.setdefault(name, []):
            found[name].append(version)
    return found


def flags(chosen: Mapping[str, object]) -> list[str]:
    return [flag for flag, wanted in chosen.items() if wanted]
