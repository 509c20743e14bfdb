"""What is to be restarted after an upgrade."""

from __future__ import annotations

import time

from natron.drivers import packages
from natron.drivers.packages.kernels import Kernels
from natron.drivers.stale_processes import Stale, stale
from natron.errors import Error
from natron.host import Host

__all__ = ["restartcheck"]


def restartcheck(
    host: Host,
    ignorelist: list[str] | None = None,
    blacklist: list[str] | None = None,
    excludepid: list[str] | None = None,
    *,
    verbose: bool = True,
    timeout: float = 5,
) -> str:
    """Say which packages have processes that use replaced files, and whether the kernel has been replaced.

    A program of no package is named by its path.

    ignorelist: Packages to leave out; by default screen and systemd.
    blacklist: Files that do not count.
    excludepid: Processes to leave out.
    verbose: Name the processes, the files and the services too.
    timeout: In minutes.
    """
    manager, deadline = packages.choose(host), time.monotonic() + 60 * timeout
    found: dict[str, list[Stale]] = {}
    for each in stale(host):
        if time.monotonic() > deadline:
            raise Error(f"the check took more than {timeout:g} minutes")
        if str(each.pid) not in (excludepid or ()) and (files := [f for f in each.files if f not in (blacklist or ())]):
            # dpkg knows /usr/bin/sleep as /bin/sleep.
            package = manager.owner(each.program) or manager.owner(each.program.removeprefix("/usr")) or each.program
            if package not in (ignorelist or ("screen", "systemd")):
                found.setdefault(package, []).append(each._replace(files=files))
    is_new = manager.name in ("apt", "dnf") and Kernels(host).needs_reboot()
    lines = ["System restart required.", ""] if is_new or host.files.exists("/run/reboot-required") else []
    if not found:
        return lines[0] if lines else "No packages seem to need to be restarted."
    return "\n".join([*lines, *(_details(found) if verbose else sorted(found))])


def _details(found: dict[str, list[Stale]]) -> list[str]:
    everyone = [each for group in found.values() for each in group]
    lines = [f"Found {len(everyone)} processes using old versions of upgraded files."]
    for package, group in sorted(found.items()):
        lines += [f"{package}:", *(f"\t{each.pid} {each.program} (file: {', '.join(each.files)})" for each in group)]
    if units := sorted({each.unit for each in everyone if each.unit}):
        lines += ["", "These are the systemd services:", *(f"systemctl restart {unit}" for unit in units)]
    return lines
