"""The kernel's packages, for apt and dnf."""

from __future__ import annotations

import re
from functools import cmp_to_key

from natron.drivers import packages
from natron.drivers.packages import actions
from natron.drivers.packages.manager import USUAL
from natron.drivers.packages.versions import Spec, compare_rpm, without_epoch
from natron.errors import Error
from natron.host import Host
from natron.plan import Report

_IMAGE = "linux-image-"
_ORDER = cmp_to_key(compare_rpm)  # it compares runs of digits as numbers, which suits a release of either family


class Kernels:
    """The kernels of the running one's flavour, by their releases, as `uname -r` prints them."""

    def __init__(self, host: Host) -> None:
        self._manager = packages.choose(host)
        if self._manager.name not in ("apt", "dnf"):
            raise self._manager.lacks("have its kernels managed with kernelpkg")
        self._is_apt = self._manager.name == "apt"
        self.active = str(host.grains["kernelrelease"])
        self._flavour = _flavour(self.active) if self._is_apt else self.active.rpartition(".")[2]

    def installed(self) -> list[str]:
        if self._is_apt:
            names = (name.removeprefix(_IMAGE) for name in self._manager.inventory() if name.startswith(_IMAGE))
            return sorted((name for name in names if self._is_ours(name)), key=_ORDER)
        versions = self._manager.versions("kernel-core") or self._manager.versions("kernel")
        return sorted(map(self._release, versions), key=_ORDER)

    def latest_installed(self) -> str | None:
        return next(reversed(self.installed()), None)

    def latest_available(self) -> str:
        self._manager.refresh(None)
        if self._is_apt:
            needs = "\n".join(self._manager.lines(["apt-cache", "depends", "--", self._tracker()], ok=(0, 100)))
            offered = list(filter(self._is_ours, re.findall(rf"(?m)^ *Depends: {_IMAGE}(\S+)", needs)))
        else:
            offered = list(map(self._release, self._manager.available(["kernel"], USUAL).get("kernel", [])))
        if not (known := [*offered, *self.installed()]):
            raise Error(f"no package has a kernel like the running one, {self.active}")
        return max(known, key=_ORDER)

    def needs_reboot(self) -> bool:
        return compare_rpm(self.latest_installed() or self.active, self.active) > 0

    def upgrade(self) -> Report:
        name = self._tracker() if self._is_apt else "kernel"
        version = self._manager.newer([name], USUAL)[name]
        if not version and self._is_apt:  # the image was taken from under it
            name = f"{_IMAGE}{self.latest_available()}"
        return actions.install(self._manager, {name: Spec(version or "")}, USUAL)

    def remove(self, release: str) -> Report:
        if release not in self.installed():
            raise Error(f"the kernel {release} is not installed")
        if release == self.active:
            raise Error(f"the kernel {release} is running")
        base = _IMAGE if self._is_apt else "kernel-core-" if self._manager.versions("kernel-core") else "kernel-"
        return self._manager.transaction(lambda: self._manager.remove([base + release], USUAL, purge=True))

    def _tracker(self) -> str:
        """Return the package that depends on the latest image. On Ubuntu it brings the drivers too."""
        plain = f"{_IMAGE}{self._flavour}"
        return max((name for name in self._manager.inventory() if name.startswith(f"{plain}-hwe-")), default=plain)

    def _is_ours(self, release: str) -> bool:
        return release[:1].isdigit() and _flavour(release) == self._flavour

    def _release(self, version: str) -> str:
        return f"{without_epoch(version)}.{self._flavour}"


def _flavour(release: str) -> str:
    """Return `cloud-amd64` of 6.1.0-13-cloud-amd64, or of 6.12.38+deb13-cloud-amd64."""
    return re.sub(r"^(\d[^-]*-)+", "", release)
