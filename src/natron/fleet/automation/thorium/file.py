"""Save the registers to a file."""

from __future__ import annotations

import json
import os

from natron.fleet.automation.thorium._memory import memory
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Plan

__all__ = ["save"]


def save(host: Host, name: str, filter_: bool = False) -> Plan:
    """Write them as JSON to a path, or under a name in the cache. `filter` is needless, as they are plain data."""
    path = os.path.join(host.folders.cache, "thorium", "saves", name)

    def write() -> None:
        host.files.make_folders(os.path.dirname(path))
        host.files.replace(path, Blob.of(json.dumps(memory(host).registers, default=str)), mode=0o600)

    yield Change(f"write {path}", write, {})
