"""Which packages a state means."""

from __future__ import annotations

from typing import NamedTuple

from natron.drivers.packages import Listing, package_name
from natron.drivers.packages.manager import Manager
from natron.drivers.packages.versions import Spec


class Targets(NamedTuple):
    """The packages of a state.

    version: One such as `1.2-1`, `1.*`, `'>=1.0,<2'` or `latest`.
    pkgs: Several packages in one transaction, in place of the name; each is a name or `name: version`.
    normalize: Take the machine's own architecture off each name.
    ignore_epoch: Compare versions without their epochs; by default, where the wanted one has none.
    """

    version: str | None = None
    pkgs: Listing | None = None
    normalize: bool = True
    ignore_epoch: bool | None = None

    def specs(self, manager: Manager, name: str) -> dict[str, Spec]:
        listed = {package_name(name): self.version or ""} if self.pkgs is None else self.pkgs
        normal = manager.normal_name if self.normalize else str
        return {normal(each): Spec(version, self.ignore_epoch) for each, version in listed.items()}
