"""What the master holds about its minions: grains, mine and pillar."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from natron.fleet.master import targets
from natron.fleet.master.runners.jobs import collect
from natron.fleet.master.runners.registry import runner

if TYPE_CHECKING:
    from natron.fleet.master import Master


@runner("cache.grains")
async def grains(master: Master, tgt: str = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """Return the grains that minions last sent."""
    return {name: master.records["grains"].get(name, {}) for name in await targets.resolve(master, tgt, tgt_type)}


@runner("cache.mine", private=True)
async def mine(master: Master, tgt: str = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """Return the mine data of minions."""
    found = await targets.resolve(master, tgt, tgt_type)
    return {name: {key: it["value"] for key, it in master.records["mine"].get(name, {}).items()} for name in found}


@runner("mine.get", private=True)
async def mine_get(master: Master, tgt: str, fun: Any, tgt_type: str = "glob") -> dict[str, Any]:
    """Return what minions have put into the mine under a name, or under each of several."""
    held, names = await mine(master, tgt, tgt_type), fun if isinstance(fun, list) else str(fun).split(",")
    found = {name: {each: entries[name] for each, entries in held.items() if name in entries} for name in names}
    return found if isinstance(fun, list) or names[1:] else found[names[0]]


@runner("mine.update")
async def mine_update(master: Master, tgt: str, tgt_type: str = "glob") -> dict[str, Any]:
    """Have minions refresh their mine data."""
    return await collect(master, "mine.update", tgt, tgt_type)


@runner("cache.pillar", private=True)
async def pillar(master: Master, tgt: str = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """Return the pillars of minions, freshly rendered, since none is stored."""
    return {name: await targets.pillar_of(master, name) for name in await targets.resolve(master, tgt, tgt_type)}


def _clearing(name: str, tables: tuple[str, ...]) -> None:
    async def clear(master: Master, tgt: str, tgt_type: str = "glob") -> bool:
        for minion_id in await targets.resolve(master, tgt, tgt_type):
            await asyncio.gather(*(master.records.set(table, minion_id, None) for table in tables))
        return True

    clear.__doc__ = f"Forget the {' and '.join(tables) or 'pillar, which is never stored,'} of minions."
    runner(f"cache.clear_{name}")(clear)


for _name, _tables in {"grains": ("grains",), "mine": ("mine",), "pillar": (), "all": ("grains", "mine")}.items():
    _clearing(_name, _tables)


@runner("pillar.show_pillar", private=True)
async def show_pillar(
    master: Master, minion: str = "any", saltenv: str | None = None, pillarenv: str | None = None
) -> Any:
    """Return a minion's pillar, or say in full why it does not compile."""
    return await targets.pillar_of(master, minion, saltenv=saltenv, pillarenv=pillarenv, named=bool(pillarenv))
