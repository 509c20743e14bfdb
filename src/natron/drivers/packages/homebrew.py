"""Homebrew's formulae and casks. It always runs as its owner, who could edit it to become whoever else runs it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import ClassVar

from natron.drivers.packages.manager import USUAL, Exact, Inventory, Manager, Options, grouped
from natron.drivers.packages.versions import compare_dotted
from natron.errors import Error
from natron.util.data import Data
from natron.util.folders import is_root

PROGRAMS = ("/opt/homebrew/bin/brew", "/usr/local/bin/brew")


class Homebrew(Manager):
    name = "Homebrew"
    honours = "taps reinstall"
    lock_message = "has already locked|process is already"
    variables: ClassVar[Mapping[str, str]] = {"HOMEBREW_NO_AUTO_UPDATE": "1", "NONINTERACTIVE": "1"}
    compare = staticmethod(compare_dotted)

    def program(self) -> str:
        if found := self.host.which("brew") or next(filter(os.path.exists, PROGRAMS), None):
            return found
        raise Error("Homebrew is not installed")

    def account(self) -> str | None:
        return str(os.stat(self.program()).st_uid) if is_root() else None

    def normal_name(self, name: str) -> str:
        """The inventory names a package in full only if it is from a tap other than Homebrew's own."""
        short = name.lower().removeprefix("homebrew/core/").removeprefix("homebrew/cask/")
        return self.host.fact(self._aliases).get(short, short)

    def read_inventory(self) -> Inventory:
        info = self.host.fact(self._installed)
        formulae = [(each["full_name"], keg["version"]) for each in info["formulae"] for keg in each["installed"]]
        return grouped([*formulae, *((cask["full_token"], cask["installed"]) for cask in info["casks"])])

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        offers = {}
        for name in names:  # one unknown name would fail a call for all
            info = json.loads(self.run([self.program(), "info", "--json=v2", name], ok=(0, 1)).stdout or "{}")
            for formula in info.get("formulae", ()):
                revision = f"_{formula['revision']}" if formula.get("revision") else ""
                offers[name] = [formula["versions"]["stable"] + revision]
            for cask in info.get("casks", ()):
                offers.setdefault(name, [cask["version"]])
        return offers

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        outdated = json.loads(self._brew(["outdated", "--json=v2"]))
        packages = outdated["formulae"] + outdated["casks"]
        return {self.normal_name(each["name"]): each["current_version"] for each in packages}

    def update_indexes(self, options: Options) -> None:
        self._brew(["update"], options)

    def install(self, wanted: Exact, options: Options) -> None:
        for tap in options.taps or ():
            self._brew(["tap", tap], options)
        again = "reinstall" if options.reinstall else "upgrade"
        for verb, names in grouped((again if name in self.inventory() else "install", name) for name in wanted).items():
            self._brew([verb, *(options.options or ()), *names], options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        self._brew(["uninstall", *(options.options or ()), *names], options)

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self._brew(["upgrade", *(options.options or ())], options)

    def held(self) -> set[str]:
        return {each["full_name"] for each in self.host.fact(self._installed)["formulae"] if each.get("pinned")}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        self._brew(["pin" if held else "unpin", *names])

    def _installed(self, host: object) -> Data:
        return json.loads(self._brew(["info", "--json=v2", "--installed"]))

    def _aliases(self, host: object) -> dict[str, str]:
        info = self.host.fact(self._installed)
        formulae = {
            alias: each["full_name"] for each in info["formulae"] for alias in (each["name"], *each.get("aliases", ()))
        }
        return {**{cask["token"]: cask["full_token"] for cask in info["casks"]}, **formulae}

    def _brew(self, words: Sequence[str], options: Options = USUAL) -> str:
        return self.run([self.program(), *words], options).stdout
