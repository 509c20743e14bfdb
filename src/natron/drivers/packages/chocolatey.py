"""Chocolatey."""

from __future__ import annotations

import os
from collections.abc import Sequence

from natron.drivers.packages.manager import USUAL, Exact, Inventory, Manager, Options, flags, grouped
from natron.drivers.packages.versions import compare_dotted
from natron.errors import Error
from natron.host import Host

NOTHING_TO_DO, ALREADY_GONE, RESTART_NEEDED = 2, (1605, 1614), (1641, 3010)


def find_program(host: Host) -> str | None:
    usual = os.path.join(os.environ.get("PROGRAMDATA", "C:\\ProgramData"), "chocolatey", "bin", "choco.exe")
    return host.which("choco") or host.which(usual)


class Chocolatey(Manager):
    name = "Chocolatey"
    honours = "fromrepo reinstall skip_verify"
    compare = staticmethod(compare_dotted)

    def program(self) -> str:
        if found := find_program(self.host):
            return found
        raise Error("Chocolatey is not installed")

    def working_folder(self) -> None:
        return None

    def normal_name(self, name: str) -> str:
        return name.lower()

    def read_inventory(self) -> Inventory:
        # Version 1 would search the sources, and version 2 takes the flag only with --limit-output.
        return grouped(row[:2] for row in self.table("list", "--local-only"))

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        source = flags({f"--source={options.fromrepo}": options.fromrepo, "--pre": "--pre" in (options.options or ())})
        rows = (row for name in names for row in self.table("search", name, "--exact", "--all-versions", *source))
        offers = grouped(row[:2] for row in rows)
        return {name: self.newest_first(versions) for name, versions in offers.items()}

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        return {row[0]: row[2] for row in self.table("outdated") if row[3:4] != ["true"] and row[1] != row[2]}

    def update_indexes(self, options: Options) -> None:
        """It keeps none."""

    def install(self, wanted: Exact, options: Options) -> None:
        for name, version in wanted.items():  # --version would apply to every name
            pinned = [f"--version={version}", "--allow-downgrade"] if version else []
            self._change("upgrade" if name in self.inventory() else "install", [name, *pinned], options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        self._change("uninstall", names, options, ALREADY_GONE)

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self._change("upgrade", ["all"], options)

    def held(self) -> set[str]:
        return {row[0] for row in self.table("pin", "list")}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        for name in names:
            self._change("pin", ["add" if held else "remove", f"--name={name}"], USUAL)

    def table(self, *words: str) -> list[list[str]]:
        lines = self.lines([self.program(), *words, "--limit-output"], ok=(0, NOTHING_TO_DO))
        return [[name.lower(), *rest] for name, *rest in (line.strip().split("|") for line in lines) if rest]

    def _change(self, verb: str, words: Sequence[str], options: Options, fine: Sequence[int] = ()) -> None:
        chosen = {"--force": options.reinstall, "--ignore-checksums": options.skip_verify}
        more = [*flags({**chosen, f"--source={options.fromrepo}": options.fromrepo}), *(options.options or ())]
        argv = [self.program(), verb, *words, "--yes", "--no-progress", *more]
        if self.run(argv, options, ok=(0, NOTHING_TO_DO, *RESTART_NEEDED, *fine)).retcode in RESTART_NEEDED:
            self.host.warn(f"Windows must restart to finish the {verb} of {words[0]}")
