"""Who is connected."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import natron
from natron.errors import Error
from natron.fleet.master import targets
from natron.fleet.master.runners.jobs import collect
from natron.fleet.master.runners.registry import runner

if TYPE_CHECKING:
    from natron.fleet.master import Master

_WAITS = ("timeout", "gather_job_timeout")  # the broker knows at once who is connected


@runner("manage.status", needless=(*_WAITS, "output"))
async def status(master: Master, tgt: str = "*", tgt_type: str = "glob") -> dict[str, list[str]]:
    """Return the minions that are connected, and those that are not."""
    asked = await targets.resolve(master, tgt, tgt_type)
    present = await master.router.present(asked)
    return {"up": present, "down": sorted(set(asked) - set(present))}


@runner("manage.up", "manage.present", "manage.alived", "manage.joined", needless=_WAITS)
async def up(master: Master, tgt: str = "*", tgt_type: str = "glob") -> list[str]:
    """Return the minions that are connected."""
    return (await status(master, tgt, tgt_type))["up"]


@runner("manage.down", "manage.not_present", "manage.not_alived", needless=_WAITS)
async def down(master: Master, removekeys: bool = False, tgt: str = "*", tgt_type: str = "glob") -> list[str]:
    """Return the minions that are not connected; with removekeys=True, delete their keys."""
    if removekeys and not master.is_settled():
        raise Error("minions are still reconnecting, so no key is deleted", hint="try again in a minute")
    absent = (await status(master, tgt, tgt_type))["down"]
    if removekeys:
        await master.minion_keys.move(absent, ["accepted"], None, preserve=False)
    return absent


@runner("manage.versions")
async def versions(master: Master) -> dict[str, Any]:
    """Return the minions by whether they have this master's version of natron."""
    found: dict[str, Any] = {"Master": natron.__version__}
    for minion_id, version in (await collect(master, "test.versions_information")).items():
        label = "Up to date" if version["natron"] == natron.__version__ else "Another version"
        found.setdefault(label, {})[minion_id] = version["natron"]
    return found
