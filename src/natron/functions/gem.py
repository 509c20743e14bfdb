"""Ruby's packages."""

from __future__ import annotations

import re

from natron.drivers.gem import Ruby, gem_names
from natron.host import Host

__all__ = ["list_upgrades", "update", "update_system"]
PARTS = {"natron.drivers.gem": "install list_ sources_add sources_list sources_remove uninstall version"}


def update(host: Host, gems: list[str], ruby: Ruby) -> str:
    """Update gems.

    Example: rake
    """
    return ruby.gem(host, "update", *gem_names(gems))


def update_system(host: Host, version: str = "", *, ruby: Ruby) -> str:
    """Update RubyGems itself."""
    return ruby.gem(host, "update", "--system", *gem_names([version]))


def list_upgrades(host: Host, ruby: Ruby) -> dict[str, str]:
    """Return the newest version of each gem that is behind."""
    return dict(re.findall(r"(?m)^(\S+) \(\S+ < (\S+)\)$", ruby.gem(host, "outdated")))
