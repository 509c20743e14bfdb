"""What the master holds about its minions: grains, mine and pillar."""

from __future__ import annotations

import asyncio
import re

from natron.errors import Error
from natron.fleet.access.user import visible
from natron.fleet.master.context import Context
from natron.fleet.master.runners.jobs import known, send
from natron.fleet.master.runners.registry import runner
from natron.util.data import Data


@runner("cache.grains")
async def grains(context: Context, tgt: str = "*", tgt_type: str = "glob") -> dict[str, Data]:
    """Return the grains that minions last sent."""
    return {name: context.records.grains.get(name, {}) for name in await known(context, tgt, tgt_type)}


@runner("cache.mine", private=True)
async def mine(context: Context, tgt: str = "*", tgt_type: str = "glob") -> dict[str, Data]:
    """Return the mine data of minions."""
    found = visible(await context.mine.hosts(tgt, tgt_type, pillar=True))
    return {name: {key: it["value"] for key, it in context.mine.of(name).items()} for name in found}


@runner("mine.get", private=True)
async def mine_get(context: Context, tgt: str, fun: Data, tgt_type: str = "glob") -> dict[str, Data]:
    """Return what minions have put into the mine under a name, or under each of several."""
    held, names = await mine(context, tgt, tgt_type), fun if isinstance(fun, list) else str(fun).split(",")
    found = {name: {each: entries[name] for each, entries in held.items() if name in entries} for name in names}
    return found if isinstance(fun, list) or names[1:] else found[names[0]]


@runner("mine.update")
async def mine_update(context: Context, tgt: str, tgt_type: str = "glob") -> dict[str, Data]:
    """Have the connected minions refresh their mine data."""
    if not (endings := await send(context, "mine.update", tgt, tgt_type)):
        raise Error(f"no connected minion matches {tgt}")
    if failed := sorted(name for name, ending in endings.items() if ending.get("retcode") != 0):
        raise Error(f"it failed on {', '.join(failed)}", hint="`natron exec TARGET mine.update` says why")
    return {name: ending["return"] for name, ending in endings.items()}


@runner("cache.pillar", private=True)
async def pillar(context: Context, tgt: str = "*", tgt_type: str = "glob") -> dict[str, Data]:
    """Return the pillars of minions, freshly rendered, since none is stored."""
    return {name: await context.targets.pillar_of(name) for name in await known(context, tgt, tgt_type)}


@runner("match.compound_matches")
async def compound_matches(context: Context, expr: str, minion_id: str) -> dict[str, Data]:
    """Return a minion's ID as `res` if a compound target matches it. Its pillar is matched by no pattern."""
    if re.search(r"\bJ\W?@|\bI\W?@\S*[*?[]", expr):  # with one, a caller could find a secret letter by letter
        raise Error("the pillar is matched only by whole values here")
    among = visible([minion_id] if minion_id in context.targets.keys.accepted else [])
    return {"res": minion_id if await context.targets.resolve(expr, "compound", among=among) else False}


def _clearing(name: str, tables: tuple[str, ...]) -> None:
    async def clear(context: Context, tgt: str, tgt_type: str = "glob") -> bool:
        for minion_id in await known(context, tgt, tgt_type):
            await asyncio.gather(*(context.records[table].put(minion_id, None) for table in tables))
        return True

    clear.__doc__ = f"Forget the {' and '.join(tables) or 'pillar, which is never stored,'} of minions."
    runner(f"cache.clear_{name}")(clear)


for _name, _tables in {"grains": ("grains",), "mine": ("mine",), "pillar": (), "all": ("grains", "mine")}.items():
    _clearing(_name, _tables)


@runner("pillar.show_pillar", private=True)
async def show_pillar(
    context: Context, minion: str = "any", saltenv: str | None = None, pillarenv: str | None = None
) -> Data:
    """Return a minion's pillar, or say in full why it does not compile."""
    if not visible([minion]):
        raise Error(f"your rules do not reach {minion}")
    return await context.targets.pillar_of(minion, saltenv=saltenv, pillarenv=pillarenv, named=bool(pillarenv))
