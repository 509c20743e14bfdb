"""Chocolatey's packages, with its own options. `pkg` uses Chocolatey on Windows too."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from natron.drivers.packages import actions, package_name
from natron.drivers.packages.chocolatey import Chocolatey
from natron.drivers.packages.manager import Options, flags
from natron.drivers.packages.versions import Spec
from natron.host import Host
from natron.plan import Change, Diff, Missing, Plan

__all__ = ["installed", "uninstalled", "upgraded"]


class Installer(NamedTuple):
    """What Chocolatey is told.

    source: A feed in place of the configured ones.
    force: Install it again even if it is there.
    pre_versions: Consider pre-releases.
    install_args: Arguments for the package's installer; with `override_args`, in place of the usual ones.
    force_x86: Install the 32-bit version.
    package_args: Parameters for the package.
    allow_multiple: Keep other versions beside it.
    execution_timeout: Seconds after which Chocolatey gives up.
    """

    source: str | None = None
    force: bool = False
    pre_versions: bool = False
    install_args: str | None = None
    override_args: bool = False
    force_x86: bool = False
    package_args: str | None = None
    allow_multiple: bool = False
    execution_timeout: int | None = None

    def options(self) -> Options:
        chosen = {
            "--pre": self.pre_versions,
            f"--install-arguments={self.install_args}": self.install_args,
            "--override-arguments": self.override_args,
            "--forcex86": self.force_x86,
            f"--package-parameters={self.package_args}": self.package_args,
            "--allow-multiple-versions": self.allow_multiple,
            f"--execution-timeout={self.execution_timeout}": self.execution_timeout,
        }
        return Options(fromrepo=self.source, reinstall=self.force, options=flags(chosen))


def installed(host: Host, name: str, *, version: str = "", installer: Installer) -> Plan:
    """Keep a package installed, in this version if one is named.

    Example: {name: git, version: 2.47.0}
    """
    manager, name = host.once(Chocolatey), package_name(name).lower()
    if installer.force or not manager.satisfies(name, Spec(version)):
        yield _install(manager, name, version, installer)


def upgraded(host: Host, name: str, *, version: str = "", installer: Installer) -> Plan:
    """Keep a package at the newest version, or at least at this one.

    Example: {name: git}
    """
    manager, name = host.once(Chocolatey), package_name(name).lower()
    wanted = version or manager.newer([name], installer.options())[name]
    if wanted is None:
        yield Missing(f"package {name}", hint="no source has it")
    if installer.force or not manager.satisfies(name, Spec(wanted or "").or_newer()):
        yield _install(manager, name, wanted or "", installer)


def uninstalled(
    host: Host, name: str, *, version: str = "", uninstall_args: str | None = None, override_args: bool = False
) -> Plan:
    """Keep a package uninstalled; with a version, only that one.

    uninstall_args: Arguments for its uninstaller; with `override_args`, in place of the usual ones.
    Example: {name: git}
    """
    manager, name = host.once(Chocolatey), package_name(name).lower()
    if manager.satisfies(name, Spec(version)):
        chosen = {f"--uninstall-arguments={uninstall_args}": uninstall_args, "--override-arguments": override_args}
        remove = partial(actions.remove, manager, [name], Options(options=flags(chosen)), purge=False)
        yield Change(f"uninstall {name}", remove, {name: Diff(",".join(manager.inventory()[name]), "")})


def _install(manager: Chocolatey, name: str, version: str, installer: Installer) -> Change:
    expected = {name: Diff(",".join(manager.inventory().get(name, ())), version or "installed")}
    install = partial(manager.install, {name: version}, installer.options())
    return Change(f"install {name}", lambda: manager.transaction(install) or expected, expected)
