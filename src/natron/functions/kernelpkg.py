"""The kernel's packages, for apt and dnf. A kernel is named by its release, as `uname -r` prints it."""

from __future__ import annotations

from natron.drivers import power
from natron.drivers.packages.kernels import Kernels
from natron.host import Host
from natron.util.data import Data

__all__ = ["active", "cleanup", "latest_available", "latest_installed", "list_installed", "needs_reboot", "remove"]
__all__ += ["upgrade", "upgrade_available"]


def active(host: Host) -> str:
    """Return the running kernel."""
    return Kernels(host).active


def list_installed(host: Host) -> list[str]:
    """Return the installed kernels of the running one's flavour, the oldest first."""
    return Kernels(host).installed()


def latest_installed(host: Host) -> str | None:
    """Return the latest installed kernel."""
    return Kernels(host).latest_installed()


def latest_available(host: Host) -> str:
    """Return the latest kernel that is installed or can be."""
    return Kernels(host).latest_available()


def upgrade_available(host: Host) -> bool:
    """Tell whether a later kernel can be installed."""
    return latest_available(host) != latest_installed(host)


def needs_reboot(host: Host) -> bool:
    """Tell whether a later kernel than the running one is installed."""
    return Kernels(host).needs_reboot()


def upgrade(host: Host, reboot: bool = False, at_time: int | None = None) -> dict[str, Data]:
    """Install the latest kernel.

    reboot: Restart the machine if it runs an older one.
    at_time: In so many minutes.
    """
    kernels = Kernels(host)
    report = {"upgrades": kernels.upgrade() if upgrade_available(host) else {}, "active": kernels.active}
    if (needed := kernels.needs_reboot()) and reboot:
        power.shutdown(host, "-r", "/r", at_time)
    latest = kernels.latest_installed()
    return {**report, "latest_installed": latest, "reboot_requested": reboot, "reboot_required": needed}


def remove(host: Host, release: str) -> dict[str, list[str]]:
    """Remove a kernel other than the running one.

    Example: 6.1.0-9-amd64
    """
    return {"removed": sorted(Kernels(host).remove(release))}


def cleanup(host: Host, keep_latest: bool = True) -> dict[str, list[str]]:
    """Remove the kernels other than the running one. Where that is not an installed one, the latest always stays.

    keep_latest: Keep the latest too.
    """
    kernels = Kernels(host)
    have = kernels.installed()
    going = [
        each for each in (have[:-1] if keep_latest or kernels.active not in have else have) if each != kernels.active
    ]
    return {"removed": [name for release in going for name in sorted(kernels.remove(release))]}
