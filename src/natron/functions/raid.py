"""Linux's software RAID."""

from __future__ import annotations

from natron.drivers.storage.raid import add, assemble, create, destroy, detail, examine, list_, save_config, stop

__all__ = ["add", "assemble", "create", "destroy", "detail", "examine", "list_", "save_config", "stop"]
