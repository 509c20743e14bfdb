"""The rpm database, which dnf and zypper share."""

from __future__ import annotations

from collections.abc import Sequence

from natron.drivers.packages.manager import Inventory, Manager, grouped
from natron.drivers.packages.versions import compare_rpm
from natron.facts.system import kernel
from natron.util.data import Data

VERSION = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"
FILE_TYPES = {"c": "config", "d": "doc", "g": "ghost", "l": "license", "r": "readme"}
DETAILS = ("arch", "release", "summary", "license", "url", "vendor")


class Rpm(Manager):
    compare = staticmethod(compare_rpm)

    def read_inventory(self) -> Inventory:
        rows = (line.split() for line in self.lines(["rpm", "-qa", "--qf", f"%{{NAME}} %{{ARCH}} {VERSION}\\n"]))
        found = grouped(self.entry(*row) for row in rows if row[0] != "gpg-pubkey")
        return {name: self.newest_first(versions)[::-1] for name, versions in found.items()}

    def entry(self, name: str, architecture: str, version: str) -> tuple[str, str]:
        """Only a package for another architecture has that in its name."""
        return self.normal_name(f"{name}.{architecture}"), version.removeprefix("0:")

    def normal_name(self, name: str) -> str:
        plain, _, architecture = name.rpartition(".")
        return plain if plain and architecture in ("noarch", self.host.once(kernel)["cpuarch"]) else name

    def providers(self, capability: str) -> list[str]:
        return self._query("%{NAME}\\n", "--whatprovides", "--", capability)

    def file_version(self, path: str) -> str:
        return self.run(["rpm", "-qp", "--qf", VERSION, "--", path]).stdout.removeprefix("0:")

    def owner(self, path: str) -> str:
        return ", ".join(self._query("%{NAME}\\n", "-f", "--", path))

    def files(self, name: str) -> list[str]:
        return [line for line in self.lines(["rpm", "-ql", "--", name]) if line.startswith("/")]

    def is_intact(self, name: str, ignore_types: Sequence[str], flags: Sequence[str]) -> bool:
        damaged = self.lines(["rpm", "-V", *(f"--{flag}" for flag in flags), "--", name], ok=None)
        return all(FILE_TYPES.get([*line.split(), ""][1]) in ignore_types for line in damaged)

    def details(self, name: str) -> dict[str, Data]:
        values = self._query("".join(f"%{{{tag.upper()}}}\\n" for tag in DETAILS), "--", name)
        return {**super().details(name), **{key: value for key, value in zip(DETAILS, values) if value != "(none)"}}

    def _query(self, form: str, *words: str) -> list[str]:
        done = self.run(["rpm", "-q", "--qf", form, *words], ok=None)
        return [] if done.retcode else done.stdout.splitlines()
