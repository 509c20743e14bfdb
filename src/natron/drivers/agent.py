"""natron's own package: the versions in /opt/natron, and the trial of a new one. `packaging/linux` builds it."""

from __future__ import annotations

import os
import sys
import tempfile

from natron.drivers.services import manager, wait_until
from natron.errors import Error
from natron.host import Host

TOP = "/opt/natron"
TRIAL = "/run/natron-trial"  # while this link exists, `natron minion` is the version that it leads to
CONFIRMED = "/run/natron-trial-confirmed"
SERVICE = "natron-minion"


def running_version() -> str | None:
    """Return the version of the package that this process runs from, if it runs from one."""
    top, version = os.path.split(os.path.dirname(os.path.realpath(sys.prefix)))
    return version if top == os.path.realpath(TOP) else None


def unpack(host: Host, tarball: str, version: str) -> None:
    """Put a version beside the others, whole or not at all, if it runs on this machine."""
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=TOP) as scratch:
        host.run(["tar", "-xzf", tarball, "--no-same-owner", "-C", scratch])
        agent = os.path.join(scratch, f"natron-{version}")
        if (host.files.text(f"{agent}/version") or "").strip() != version:
            raise Error(f"the package does not hold natron {version}")
        host.run([f"{agent}/bin/natron", "--version"])
        if host.files.exists(folder := os.path.join(TOP, version)):
            host.files.remove(folder)  # what an earlier trial has left
        os.rename(agent, folder)


def try_version(host: Host, version: str, seconds: float) -> None:
    """Restart the minion as that version, and keep it if the master confirms it in time. This job outlives both."""
    services, folder = manager(host, SERVICE), os.path.join(TOP, version)
    if not (services.exists(SERVICE) and services.is_running(SERVICE)):
        raise Error(f"the minion does not run as the service {SERVICE}, so it cannot be restarted")
    _remove(host, CONFIRMED)
    host.files.symlink(TRIAL, folder)
    try:
        services.restart(SERVICE)
        if not wait_until(lambda: host.files.exists(CONFIRMED), seconds):
            raise Error(f"{version} did not answer the master within {seconds:g} seconds")
        host.run([f"{folder}/install"])
    except (Error, KeyboardInterrupt):
        _remove(host, TRIAL)
        services.restart(SERVICE)
        raise
    finally:
        _remove(host, TRIAL, CONFIRMED)


def _remove(host: Host, *paths: str) -> None:
    for path in paths:
        if host.files.exists(path, follow=False):
            host.files.remove(path)
