"""The minion's own package. `natron upgrade` calls these."""

from __future__ import annotations

import os
import tempfile

from natron.drivers import agent
from natron.engine.lock import exclusive
from natron.errors import Error
from natron.functions import cp
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data

__all__ = ["confirm", "upgrade", "version"]


def version(host: Host) -> str | None:
    """Return the version of the package that the minion runs from, or null if it was installed another way."""
    return agent.running_version()


def upgrade(host: Host, new: str, packages: Data, seconds: float = 120) -> dict[str, str]:
    """Replace the minion with another version, or return to this one if that is not confirmed in time.

    packages: For each processor, the tarball that `natron upgrade` has handed to the master.
    Example: 0.2.0 '{}'
    """
    if not (old := agent.running_version()):
        raise Error("this minion does not run from natron's Linux package", hint="upgrade it as it was installed")
    if old == new:
        return {}
    if (machine := os.uname().machine) not in packages:
        raise Error(f"there is no package for {machine}")
    with exclusive(host, queue=True):  # no state run is under way, or begins on a version that is on trial
        with tempfile.TemporaryDirectory(prefix=".receiving-", dir=agent.TOP) as scratch:
            (tarball,) = cp.receive(host, {"natron.tar.gz": packages[machine]}, scratch)
            agent.unpack(host, tarball, new)
        try:
            agent.try_version(host, new, seconds)
        except Error as error:
            raise Error(f"{error.message}; the host is on {old}", hint=error.hint) from None
    return {"old": old, "new": new}


def confirm(host: Host, new: str) -> bool:
    """Tell whether the minion runs as that version. If that is on trial, it is kept.

    Example: 0.2.0
    """
    if (is_new := agent.running_version() == new) and host.files.exists(agent.TRIAL):
        host.files.replace(agent.CONFIRMED, Blob(b""))
    return is_new
