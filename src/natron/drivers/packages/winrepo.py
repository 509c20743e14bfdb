"""Windows' installers, MSI and EXE, by the tree's winrepo definitions."""

from __future__ import annotations

import ntpath
import os
import posixpath
import re
import time
from collections.abc import Callable, Iterator, Sequence

from natron.drivers.packages.manager import Exact, Inventory, Manager, Options, grouped
from natron.drivers.packages.versions import compare_dotted
from natron.drivers.packages.winrepo_definitions import Definition, Definitions, read
from natron.drivers.services import wait_until
from natron.drivers.windows import restart
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.host.environment.windows import expand
from natron.host.registry import Key, Value
from natron.plan import Report
from natron.tree import fetch

UNINSTALL = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall"
LATEST, NO_VERSION = "latest", "Not Found"
BUSY, ALREADY_GONE = 1618, (1605, 1614)
RESTARTS = {3010: "success, reboot required", 1641: "success, reboot initiated"}
_SETTLE_S = 30  # many installers hand their work to another process, and return


class Winrepo(Manager):
    name = "winrepo"
    honours = "reinstall extra_install_flags"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._read: dict[str, Definitions] = {}
        self._statuses: dict[str, dict[str, str]] = {}

    @staticmethod
    def compare(a: str, b: str) -> int:
        """The version behind a definition called `latest` is unknown until it is installed."""
        return 0 if LATEST in (a, b) else compare_dotted(a, b)

    def definitions(self) -> Definitions:
        if (saltenv := self.host.current.saltenv) not in self._read:
            self._read[saltenv] = Definitions({}, {})  # for a definition that itself asks what is installed
            self._read[saltenv] = read(self.host, saltenv)
        return self._read[saltenv]

    def normal_name(self, name: str) -> str:
        """Without its definition a package would seem absent, so a broken one is an error."""
        if name not in self.definitions().packages and (fault := self.definitions().faults.get(name)):
            raise fault
        return name

    def inventory(self) -> Inventory:
        return self.read_inventory()  # its names depend on the state's environment

    def read_inventory(self) -> Inventory:
        named = {
            definition.full_name: (name, version)
            for name, versions in self.definitions().packages.items()
            for version, definition in versions.items()
        }
        found = []
        for title, version in self.host.fact(_programs):
            name, defined = named.get(title, (title, NO_VERSION))
            found.append((name, version or defined))
        return grouped(found)

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        defined = {name: self.definitions().packages.get(name, {}).keys() for name in names}
        return {name: [*self.newest_first(own - {LATEST}), *own & {LATEST}] for name, own in defined.items() if own}

    def newer(self, names: Sequence[str], options: Options) -> dict[str, str | None]:
        for name, versions in self.available(names, options).items():
            if versions == [LATEST] and self.versions(name):
                self.host.warn(f"the definition of {name} names no version, so only `reinstall: true` upgrades it")
        return super().newer(names, options)

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        return {name: new for name, new in self.newer(list(self.inventory()), options).items() if new}

    def update_indexes(self, options: Options) -> None:
        """Each run reads the definitions anew."""
        self.definitions()

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self.install(self.upgrades(options, dist_upgrade=dist_upgrade), options)

    def install(self, wanted: Exact, options: Options) -> None:
        chosen = {name: self._definition(name, version) for name, version in wanted.items()}
        for name, definition in chosen.items():
            if wanted[name] or options.reinstall or not self.versions(name):
                self._install(name, wanted[name], definition, options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        for name in names:
            for version in self.versions(name):
                self._remove(name, version, options)

    def transaction(self, action: Callable[[], None]) -> Report:
        self._statuses = {}
        report = super().transaction(action)
        return {name: {**report.get(name, {}), **self._statuses.get(name, {})} for name in {**report, **self._statuses}}

    def _definition(self, name: str, version: str) -> Definition:
        if not (versions := self.definitions().packages.get(name)):
            hint = did_you_mean(name, self.definitions().packages)
            raise Error(f"{self.host.options.winrepo_source_dir} has no definition of {name}", hint=hint)
        return versions.get(version) or versions.get(LATEST) or versions[self.newest_first(versions)[0]]

    def _install(self, name: str, version: str, definition: Definition, options: Options) -> None:
        if not definition.installer:
            raise Error(f"the definition of {name} has no installer")
        file = self._file(definition.installer, definition)
        start = f'"{file}"'
        if definition.msiexec:
            verb = "/p" if file.lower().endswith(".msp") else "/i"
            start = f"{self._msiexec(definition)} {verb} {start}{' ALLUSERS=1' * definition.allusers}"
        flags = f"{definition.install_flags} {options.extra_install_flags or ''}"
        if self._execute(name, "install", start, flags, os.path.dirname(file), options):
            self._settle(lambda: any(not version or not self.compare(own, version) for own in self.versions(name)))
            if not self.versions(name):
                listed = [title for title, _ in self.host.fact(_programs)]
                hint = did_you_mean(definition.full_name, listed) or "take full_name from `pkg.list_pkgs`"
                self.host.warn(Error(f"Windows lists no {definition.full_name!r} after installing {name}", hint=hint))

    def _remove(self, name: str, version: str, options: Options) -> None:
        same = (each for each in self.available([name], options).get(name, ()) if not self.compare(each, version))
        if name in self.definitions().packages and not (defined := next(same, "")):
            raise Error(f"{name} has no definition for its version {version}, so it cannot be removed")
        definition = self._definition(name, defined if name in self.definitions().packages else "")
        source = definition.uninstaller or definition.installer
        is_code = definition.msiexec and re.fullmatch(r"\{[-\w]+\}", source)
        file = source if is_code else self._file(source, definition)
        start = f'{self._msiexec(definition)} /x "{file}"' if definition.msiexec else f'"{file}"'
        if self._execute(name, "uninstall", start, definition.uninstall_flags, None, options):
            self._settle(lambda: version not in self.versions(name))

    def _file(self, source: str, definition: Definition) -> str:
        """Return a local file, with those that it needs beside it."""
        if source.startswith("salt://") and definition.cache_dir:
            saltenv = self.host.current.saltenv
            for path in self.host.tree.files(saltenv, posixpath.dirname(source.removeprefix("salt://"))):
                self.host.tree.find(path, saltenv)
        if definition.cache_file:
            fetch.fetch(self.host, definition.cache_file)
        source_hash = definition.source_hash if source == definition.installer else None
        place = source if "://" in source else self._expanded(source)
        return ntpath.normpath(fetch.fetch(self.host, place, source_hash=source_hash))

    def _msiexec(self, definition: Definition) -> str:
        own = definition.msiexec if isinstance(definition.msiexec, str) else r"%SystemRoot%\System32\msiexec.exe"
        return f'"{self._expanded(own)}"'

    def _expanded(self, text: str) -> str:
        return expand(text, self.host.environment.current())

    def _execute(self, name: str, verb: str, start: str, flags: str, folder: str | None, options: Options) -> bool:
        """Return whether the work is to be done now, and not by a restart."""
        line = " ".join([start, self._expanded(flags).strip(), *(options.options or ())]).strip()
        deadline, label = time.monotonic() + self.host.options.pkg_lock_timeout, f"the {verb}er of {name}"
        while (done := self.host.run(line, cwd=folder, env=options.env, check=False, label=label)).retcode == BUSY:
            if time.monotonic() >= deadline:
                raise Error(f"{label} exited with {BUSY}: another installation is in progress")
            self.host.warn("waiting for another installation to end")
            time.sleep(2)
        if done.retcode in RESTARTS:
            restart.note_required()
            self._statuses[name] = {f"{verb} status": RESTARTS[done.retcode]}
        elif done.retcode and not (verb == "uninstall" and done.retcode in ALREADY_GONE):
            raise Error(f"{label} exited with {done.retcode}: {(done.stderr or done.stdout).strip()}".rstrip(": "))
        self.host.changed()
        return not done.retcode

    def _settle(self, is_done: Callable[[], bool]) -> None:
        def look() -> bool:
            self.host.changed()
            return is_done()

        wait_until(look, _SETTLE_S)


def _programs(host: Host) -> list[tuple[str, str]]:
    return list(_listed())


def _listed() -> Iterator[tuple[str, str]]:
    """Yield the name and version of each of Windows' installed programs."""
    for key in (Key("HKLM", UNINSTALL), Key("HKLM", UNINSTALL, True), Key("HKCU", UNINSTALL)):
        for child in key.children() if key.exists() else ():
            values = {
                name.lower(): value for name, value in key._replace(path=f"{UNINSTALL}\\{child}").values().items()
            }
            title, version = (values.get(name, Value("", "")).data for name in ("displayname", "displayversion"))
            if title:
                yield str(title).strip(), str(version or "").strip()
