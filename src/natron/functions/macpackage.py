"""macOS's packages and applications."""

from __future__ import annotations

from natron.drivers import macpackage
from natron.host import Host

__all__ = ["get_pkg_id", "install", "install_app", "installed_pkgs"]


def installed_pkgs(host: Host) -> list[str]:
    """Return the IDs of all receipts."""
    return macpackage.receipts(host)


def get_pkg_id(host: Host, pkg: str) -> list[str]:
    """Return the IDs of the receipts that a .pkg would leave.

    Example: /tmp/tool.pkg
    """
    return macpackage.identifiers(host, pkg)


def install(
    host: Host, pkg: str, target: str = "LocalSystem", store: bool = False, allow_untrusted: bool = False
) -> bool:
    """Install a .pkg.

    Example: /tmp/tool.pkg
    """
    macpackage.install(host, pkg, target, store=store, allow_untrusted=allow_untrusted)
    return True


def install_app(host: Host, app: str, target: str = "/Applications") -> bool:
    """Copy an application into place.

    Example: /Volumes/Tool/Tool.app
    """
    macpackage.install_app(host, app, target)
    return True
