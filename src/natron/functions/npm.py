"""Node's packages. Without `dir`, the global ones are meant."""

from __future__ import annotations

from natron.drivers.npm import cache_clean, cache_list, install, list_, uninstall
from natron.host import Host
from natron.host.shell import Variables

__all__ = ["cache_clean", "cache_list", "cache_path", "install", "list_", "uninstall"]


def cache_path(host: Host, runas: str | None = None, env: Variables | None = None) -> str:
    """Return the folder of npm's cache."""
    return host.run(["npm", "config", "get", "cache"], user=runas, env=env).stdout.strip()
