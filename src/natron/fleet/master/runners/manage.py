"""Who is connected, and who needs attention."""

from __future__ import annotations

import natron
from natron.errors import Error
from natron.fleet.master.api.conditions import DISMISSED
from natron.fleet.master.context import Context
from natron.fleet.master.runners.jobs import collect, known
from natron.fleet.master.runners.registry import runner
from natron.util.data import Data

_WAITS = ("timeout", "gather_job_timeout")  # the broker knows at once who is connected


@runner("manage.status", needless=(*_WAITS, "output"))
async def status(context: Context, tgt: str = "*", tgt_type: str = "glob") -> dict[str, list[str]]:
    """Return the minions that are connected, and those that are not."""
    asked = await known(context, tgt, tgt_type)
    present = await context.router.present(asked)
    return {"up": present, "down": sorted(set(asked) - set(present))}


@runner("manage.up", "manage.present", "manage.alived", "manage.joined", needless=_WAITS)
async def up(context: Context, tgt: str = "*", tgt_type: str = "glob") -> list[str]:
    """Return the minions that are connected."""
    return (await status(context, tgt, tgt_type))["up"]


@runner("manage.down", "manage.not_present", "manage.not_alived", needless=_WAITS)
async def down(context: Context, removekeys: bool = False, tgt: str = "*", tgt_type: str = "glob") -> list[str]:
    """Return the minions that are not connected; with removekeys=True, delete their keys."""
    if removekeys and not context.router.is_settled():
        raise Error("minions are still reconnecting, so no key is deleted", hint="try again in a minute")
    absent = (await status(context, tgt, tgt_type))["down"]
    if removekeys:
        await context.keys.move(absent, ["accepted"], None, preserve=False)
    return absent


@runner("manage.dismiss")
async def dismiss(context: Context, tgt: str, tgt_type: str = "glob", *, user: str) -> list[str]:
    """Have `natron status` forget the failures and the drift of minions, until a run finds them again."""
    if not (hosts := await known(context, tgt, tgt_type)):
        raise Error(f"no minion matches {tgt}")
    for name in hosts:
        await context.history.add_event(DISMISSED, {"id": name, "user": user})
    return hosts


@runner("manage.versions")
async def versions(context: Context) -> dict[str, Data]:
    """Return the minions by whether they have this master's version of natron."""
    found: dict[str, Data] = {"Master": natron.__version__}
    for minion_id, version in (await collect(context, "test.versions_information")).items():
        label = "Up to date" if version["natron"] == natron.__version__ else "Another version"
        found.setdefault(label, {})[minion_id] = version["natron"]
    return found
