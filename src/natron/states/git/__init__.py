"""Git repositories and their configuration."""

from __future__ import annotations

from natron.util.lazy import exports

__all__, __getattr__ = exports(
    __name__, {"latest": "latest", "checkouts": "cloned detached present", "settings": "config_set config_unset"}
)
