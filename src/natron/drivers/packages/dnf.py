"""dnf, and yum where there is no dnf."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.drivers.packages.manager import USUAL, Exact, Options, flags, grouped
from natron.drivers.packages.rpm import Rpm

UPDATES_AVAILABLE = 100
FOREIGN_ARCHITECTURE = r"(.*?)(\.(?:i[3-6]86|x86_64|aarch64|armv7hl|ppc64le|s390x))?"


class Dnf(Rpm):
    name = "dnf"
    honours = (
        "fromrepo skip_verify reinstall downloadonly install_recommends no_recommends enablerepo disablerepo"
        " disableexcludes setopt"
    )

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        every = self._list(["--showduplicates"], names, options)
        # Without that flag, dnf heeds the priorities of repositories.
        chosen = self._list([], names, options) if any(len(each) > 1 for each in every.values()) else {}
        return {name: self.preferring(chosen.get(name, ()), versions) for name, versions in every.items()}

    def _list(self, words: Sequence[str], names: Sequence[str], options: Options) -> dict[str, list[str]]:
        done = self.run(self._command(["list", *words], names, options), options, ok=(0, 1))
        if done.retcode and re.search("Failed to|Error: (?!No matching)", done.stderr):  # else none is known
            raise self._failure(done)
        return self._table(done.stdout)

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        listed = self._dnf(["check-update"], [], options, ok=(0, UPDATES_AVAILABLE))
        return {name: versions[-1] for name, versions in self._table(listed.partition("Obsoleting")[0]).items()}

    def update_indexes(self, options: Options) -> None:
        self._dnf(["clean", "expire-cache"], [], options)
        strict = self._command(["makecache", "--setopt=*.skip_if_unavailable=False"], [], options)
        self.fetch_indexes(strict, options, warning="Failed to download metadata")

    def install(self, wanted: Exact, options: Options) -> None:
        have = self.inventory()
        verbs = []
        for name, version in wanted.items():
            own = have.get(name, [])
            if options.reinstall and own and (not version or version in own):
                verb = "reinstall"
            else:  # yum's `install` never goes down
                verb = "downgrade" if version and own and self.compare(version, own[0]) < 0 else "install"
            verbs.append((verb, re.sub(f"^{FOREIGN_ARCHITECTURE}$", rf"\1-{version}\2", name) if version else name))
        for verb, targets in grouped(verbs).items():
            self._dnf([verb, *flags({"--downloadonly": options.downloadonly})], targets, options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self.linked(paths, ".rpm") as links:
            self._dnf(["reinstall" if options.reinstall else "install"], links, options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        self._dnf(["remove"], names, options)

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self._dnf(["upgrade"], [], options)

    def held(self) -> set[str]:
        locks = self._dnf(["versionlock", "list"], [], USUAL, ok=None)  # the plug-in may be absent
        patterns = (r"^(\S+)-\d+:\S+$", r"^\d+:(\S+)-[^-]+-[^-]+$", r"^Package name: (\S+)")  # dnf 4, yum, dnf 5
        return {name for pattern in patterns for name in re.findall(pattern, locks, re.MULTILINE)}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        self._dnf(["versionlock", "add" if held else "delete"], names, USUAL)

    def group(self, name: str, options: Options) -> dict[str, list[str]]:
        """Return a group's packages by their kind: mandatory, default or optional."""
        info = self._dnf(["group", "info"], [name], options)
        sections = re.findall(r"^ (\w+) Packages:\n((?:  .*\n)*)", info, re.MULTILINE)
        sections += re.findall(r"^(\w+) packages *(:.*\n(?: +:.*\n)*)", info, re.MULTILINE)  # dnf 5
        members = ((kind, word) for kind, body in sections for word in body.split() if word != ":")
        return grouped((kind.lower(), word.lstrip("=+-")) for kind, word in members)

    def _table(self, text: str) -> dict[str, list[str]]:
        # A long name pushes the rest of its row on to the next line.
        rows = re.findall(r"^(\S+)\.(\w+)\s+(\d\S*-\S+|\S+-\d\S*)\s+\S+", text, re.MULTILINE)
        return grouped(self.entry(*row) for row in rows if row[1] != "src")

    def _dnf(
        self, verb: Sequence[str], targets: Sequence[str], options: Options, ok: Sequence[int] | None = (0,)
    ) -> str:
        return self.run(self._command(verb, targets, options), options, ok=ok).stdout

    def _command(self, verb: Sequence[str], targets: Sequence[str], options: Options) -> list[str]:
        program = next(filter(self.host.which, ("dnf", "dnf5", "yum")), "dnf")
        unexcluded = f"--disableexcludes={options.disableexcludes}"
        if options.disableexcludes and self.host.files.resolve(self.host.which(program) or "").endswith("dnf5"):
            unexcluded = f"--setopt=disable_excludes={re.sub('^all$', '*', options.disableexcludes)}"
        only = ["--disablerepo=*", f"--enablerepo={options.fromrepo}"] if options.fromrepo else []
        chosen = {
            "--nogpgcheck": options.skip_verify,
            "--setopt=install_weak_deps=False": options.no_recommends or not options.install_recommends,
            unexcluded: options.disableexcludes,
        }
        lists = {"disablerepo": options.disablerepo, "enablerepo": options.enablerepo, "setopt": options.setopt}
        repeated = [f"--{key}={each}" for key, values in lists.items() for each in values or ()]
        words = [*only, *flags(chosen), *repeated, *(options.options or ())]
        return [program, "-q", "-y", *verb, *words, *targets]  # dnf 5 knows a command's flags only after it
