"""The tree that the master serves."""

from __future__ import annotations

import asyncio

from natron.fleet.master.context import Context
from natron.fleet.master.runners.registry import runner
from natron.util.data import Data


@runner("fileserver.envs")
async def envs(context: Context) -> list[str]:
    """Return the environments of the tree."""
    return sorted((await asyncio.to_thread(context.site.manifest)).environments)


@runner("fileserver.update", "fileserver.clear_cache", "fileserver.clear_file_list_cache", needless=("backend",))
async def update(context: Context) -> bool:
    """Fetch the git remotes now. Nothing else of the tree is ever stale."""
    await asyncio.to_thread(context.site.update)
    return True


def _listing(name: str, part: str) -> None:
    async def listed(context: Context, saltenv: str = "base") -> Data:
        listing = (await asyncio.to_thread(context.site.manifest)).environments.get(saltenv, {})
        found: Data = listing.get(part, {})
        return found if part == "links" else sorted(found)

    listed.__doc__ = f"Return the {part} of the tree."
    runner(f"fileserver.{name}_list")(listed)


for _name, _part in {"file": "files", "dir": "folders", "symlink": "links"}.items():
    _listing(_name, _part)
