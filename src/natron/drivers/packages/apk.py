"""Alpine's apk."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.drivers.packages.manager import USUAL, Exact, Inventory, Manager, Options, flags, grouped
from natron.drivers.packages.versions import compare_apk
from natron.errors import Error
from natron.host.files import Blob

WORLD = "/etc/apk/world"  # what was asked for, as name[@tag][=version]


def _split(package: str) -> list[str]:
    """Part `name-1.2-r0` into its name and version. apk 3 needs no release."""
    found = re.fullmatch(r"(.+)-(\d[^-]*(?:-r\d+)?)", package)
    return list(found.groups()) if found else [package, ""]


class Apk(Manager):
    """A name may be `name@tag`, to take it from the repositories with that tag."""

    name = "apk"
    honours = "fromrepo skip_verify"
    lock_message = "Unable to lock database: (Resource )?temporar"
    compare = staticmethod(compare_apk)

    def read_inventory(self) -> Inventory:
        return grouped(_split(line) for line in self.lines(["apk", "info", "-v"]) if " " not in line)

    def package_of(self, name: str) -> str:
        return name.partition("@")[0]

    def providers(self, capability: str) -> list[str]:
        return [line for line in self.lines(["apk", "info", "-e", capability], ok=None) if " " not in line]

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        policy = self._apk("policy", [self.package_of(name) for name in names], options)
        blocks = dict(re.findall(r"^(\S+) policy:\n((?: .*\n)*)", policy, re.MULTILINE))
        offers = {}
        for name in names:
            package, _, tag = self._tagged(name).partition("@")
            places = re.findall(r"^  (\S+):\n((?:    .*\n)*)", blocks.get(package, ""), re.MULTILINE)
            usable = rf"(?m)^    ([^@]|@{re.escape(tag)} )"
            if versions := [version for version, sources in places if re.search(usable, sources)]:
                offers[name] = self.newest_first(versions)
        return offers

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        moves = self._apk("upgrade", [], options, "--simulate", *flags({"--available": dist_upgrade}))
        return dict(re.findall(r"(?:Up|Down)grading ([^\s@]+)\S* \(\S+ -> (\S+)\)", moves))

    def update_indexes(self, options: Options) -> None:
        self.fetch_indexes(self._command("update", [], options), options, warning="(?:WARNING|ERROR): .*/")

    def install(self, wanted: Exact, options: Options) -> None:
        names = [self._tagged(name) for name in wanted]
        self._apk("add", [f"{name}={version}".rstrip("=") for name, version in zip(names, wanted.values())], options)
        if pinned := [name for name, version in zip(names, wanted.values()) if version]:
            self._apk("add", pinned, options)  # or the version would stay in WORLD, as a hold

    def held(self) -> set[str]:
        return {name for name, (_, limit) in self._world().items() if limit and not limit.startswith("><")}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        self.host.changed()
        if held and (absent := [name for name in names if not self.versions(name)]):
            raise Error(f"apk cannot hold {absent[0]}, which is not installed")
        self._apk("add", [self._tagged(name) + (f"={self.versions(name)[0]}" if held else "") for name in names], USUAL)

    def file_version(self, path: str) -> str:
        if next(Blob(path=path).chunks(), b"").startswith(b"ADB"):  # the format of apk 3
            info = self.run(["apk", "adbdump", "--allow-untrusted", path]).stdout
        else:
            info = self.run(["tar", "-xzOf", path, ".PKGINFO"]).stdout
        return next(iter(re.findall(r"^(?:pkgver =|  version:) ['\"]?([^\s'\"]+)", info, re.MULTILINE)), "")

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self.linked(paths, ".apk") as links:
            self._apk("add", links, options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        self._apk("del", names, options, *flags({"--purge": purge}))

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self._apk("upgrade", [], options, *flags({"--available": dist_upgrade}))

    def owner(self, path: str) -> str:
        found = re.search(r" is owned by (\S+)", self.run(["apk", "info", "-W", path], ok=None).stdout)
        return _split(found[1])[0] if found else ""

    def files(self, name: str) -> list[str]:
        return [f"/{line}" for line in self.lines(["apk", "info", "-qL", name])]

    def _world(self) -> dict[str, tuple[str, str]]:
        """Return the tag and the limit on the version of each package that was asked for."""
        entries = re.findall(r"(?<!\S)([^\s@<>=~!]+)(@[^\s<>=~]+)?(\S*)", self.host.files.text(WORLD) or "")
        return {name: (tag, limit) for name, tag, limit in entries}

    def _tagged(self, name: str) -> str:
        """Adding a bare name would take away the tag that it was installed with."""
        return name if "@" in name else name + self._world().get(name, ("", ""))[0]

    def _apk(self, verb: str, targets: Sequence[str], options: Options, *more: str) -> str:
        return self.run(self._command(verb, targets, options, *more), options).stdout

    def _command(self, verb: str, targets: Sequence[str], options: Options, *more: str) -> list[str]:
        chosen = flags({"--allow-untrusted": options.skip_verify, f"--repository={options.fromrepo}": options.fromrepo})
        return ["apk", verb, *chosen, *more, *(options.options or ()), *targets]
