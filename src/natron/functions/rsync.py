"""Copying with rsync."""

from __future__ import annotations

from natron.drivers import rsync as driver
from natron.drivers.rsync import Options
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["config", "rsync", "version"]


def rsync(host: Host, src: str, dst: str, *, options: Options, dryrun: bool = False) -> dict[str, Data]:
    """Copy, and return what rsync printed.

    src: As rsync takes it, or in `salt://`.
    Example: /srv/www/ backup:/srv/www delete=True
    """
    return driver.run(host, src, dst, ["--verbose", *options.words()], dry_run=dryrun)._asdict()


def version(host: Host) -> str:
    """Return rsync's version."""
    return host.run(["rsync", "--version"], harmless=True).stdout.split()[2]


def config(host: Host, conf_path: str = "/etc/rsyncd.conf") -> str:
    """Return the daemon's configuration."""
    if (text := host.files.text(conf_path)) is None:
        raise Error(f"{conf_path} does not exist")
    return text
