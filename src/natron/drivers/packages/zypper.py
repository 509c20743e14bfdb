"""zypper."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.drivers.packages.manager import Exact, Options, flags, grouped
from natron.drivers.packages.rpm import Rpm

DONE = (0, 100, 101, 102, 103, 106)  # above 99 they inform: of updates, a restart, a skipped repository
NO_REPOSITORIES, NOT_FOUND = 6, 104


class Zypper(Rpm):
    name = "zypper"
    honours = "fromrepo skip_verify reinstall downloadonly install_recommends no_recommends"
    lock_message = "System management is locked"

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        rows = self._elements("solvable", ["search", "--details", "--match-exact", "--type=package"], names, options)
        offers = grouped(self.entry(row["name"], row["arch"], row["edition"]) for row in rows)
        contested = [name for name, versions in offers.items() if len(versions) > 1]
        chosen = self._candidates(contested, options) if contested else {}
        return {name: self.preferring(chosen.get(name, ()), versions) for name, versions in offers.items()}

    def _candidates(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        """Return zypper's own choices, which heed the priorities of repositories."""
        source = flags({f"--repo={options.fromrepo}": options.fromrepo})
        shown = self.run([*self._start(options), "--no-refresh", "info", *source, *names], options, ok=None).stdout
        rows = re.findall(r"(?m)^Name *: (\S+)\nVersion *: (\S+)\nArch *: (\S+)", shown)
        return grouped(self.entry(name, architecture, version) for name, version, architecture in rows)

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        rows = self._elements("update", ["list-updates"], [], options)
        return dict(self.entry(row["name"], row["arch"], row["edition"]) for row in rows)

    def update_indexes(self, options: Options) -> None:
        argv = [*self._start(options), "refresh", "--force"]
        self.fetch_indexes(argv, options, warning="Skipping repository", ok=(*DONE, NO_REPOSITORIES))

    def install(self, wanted: Exact, options: Options) -> None:
        self._install([f"{name}={version}" if version else name for name, version in wanted.items()], options)

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self.linked(paths, ".rpm") as links:
            self._install(links, options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        self._change("remove", names, options)

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self._change("dist-upgrade" if dist_upgrade else "update", [], options, "--auto-agree-with-licenses")

    def held(self) -> set[str]:
        return {*re.findall(r"^solvable_name: (\S+)", self.host.files.text("/etc/zypp/locks") or "", re.MULTILINE)}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        self._change("addlock" if held else "removelock", names, Options())

    def _install(self, targets: Sequence[str], options: Options) -> None:
        chosen = {
            "--force": options.reinstall,
            "--download-only": options.downloadonly,
            "--no-recommends": options.no_recommends or not options.install_recommends,
            f"--from={options.fromrepo}": options.fromrepo,
        }
        # Without --oldpackage, asking for an older version succeeds and does nothing.
        self._change("install", targets, options, "--auto-agree-with-licenses", "--oldpackage", *flags(chosen))

    def _change(self, verb: str, targets: Sequence[str], options: Options, *more: str) -> None:
        argv = [*self._start(options), "--no-refresh", verb, *more, *(options.options or ()), *targets]
        self.run(argv, options, ok=DONE)

    def _elements(self, tag: str, words: list[str], names: Sequence[str], options: Options) -> list[dict[str, str]]:
        from xml.etree.ElementTree import fromstring

        source = flags({f"--repo={options.fromrepo}": options.fromrepo})
        argv = [*self._start(options), "--no-refresh", "--xmlout", *words, *source, *names]
        answer = self.run(argv, options, ok=(*DONE, NOT_FOUND, NO_REPOSITORIES)).stdout
        return [element.attrib for element in fromstring(answer).iter(tag)]

    def _start(self, options: Options) -> list[str]:
        return ["zypper", "--non-interactive", *flags({"--no-gpg-checks": options.skip_verify})]
