"""Answer what an operator asks through the commands. `access.gate` has checked that they may."""

from __future__ import annotations

import random
import time
from collections.abc import Awaitable, Callable
from typing import Unpack

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.access.policy import Blacklist
from natron.fleet.client import Keys, PaceFields
from natron.fleet.daemon import Emit, log, seen_secrets
from natron.fleet.keys import PublicKey
from natron.fleet.master.context import Context
from natron.fleet.master.jobs.delivery import Pace
from natron.fleet.master.jobs.targets import named
from natron.fleet.master.storage.history import chain
from natron.fleet.master.storage.store import TRANSIT
from natron.util.data import Data


async def resolve(context: Context, target: str, kind: str, delimiter: str = ":", subset: int = 0) -> list[str]:
    found = await context.targets.resolve(target, kind, delimiter)
    # Salt's master has the same reactions and the same schedule, and runs them on the hosts that are still its own.
    salts = context.records.standby.keys() if chain.get() else set()
    found = [name for name in found if name not in salts]
    if subset:
        present = await context.router.present(found)
        return sorted(random.sample(present, min(subset, len(present))))
    # A listed name with no key is a target too, so that a typo does not pass as a success.
    return sorted(named(target) - salts) if kind == "list" else found


async def submit(context: Context, minions: list[str], queue_for: float = 0, once: str = "", **fields: object) -> str:
    """Store a job, and return its ID. `deliver` then sends it."""
    if queue_for > context.history.keep_s:
        raise Error(f"jobs are kept for only {context.history.keep_s:.0f} seconds", hint="raise keep_jobs_seconds")
    job = wire.convert({"jid": "0" * 20, "start_by": queue_for and time.time() + queue_for, **fields}, wire.Job)
    Blacklist(context.options.publisher_acl_blacklist).require(call[0] for call in job.calls)
    if (
        any(any(call[1:]) for call in job.calls)
        or "metadata" in job.extras
        or "pillar" in job.extras.get("tgt_type", "")
    ):
        await context.new_secrets.learn(minions)
    await context.history.add_job(job, set(minions), once)
    if queue_for:
        await context.records.queued.put(job.jid, job.start_by)
    functions = ",".join(call[0] for call in job.calls)
    log.info("job %s: %s runs %s on %d minions", job.jid, job.extras.get("user"), functions, len(minions))
    return job.jid


async def deliver(
    context: Context,
    emit: Emit,
    jid: str,
    minions: list[str],
    resumed: bool = False,
    attended: bool = True,
    **pace: Unpack[PaceFields],
) -> None:
    record = await context.history.require_job(jid)
    if attended:
        await context.dispatcher.delivery(record, minions, Pace(**pace), emit).complete(resumed=resumed)
    else:
        await context.dispatcher.send_unattended(record, Pace(**pace), resumed=resumed)


async def secrets_in(context: Context, data: Data, minions: list[str]) -> list[str]:
    await context.new_secrets.learn(minions)
    return seen_secrets.within(data)


async def stage(context: Context, name: str, index: int, data: bytes) -> None:
    """Keep a chunk of a file that `natron cp` is about to send."""
    await context.store.put(f"{TRANSIT}.out.{name}.{index}", data)


async def keys(context: Context) -> Keys:
    await context.records.catch_up()
    listing = {**context.keys.listing(), "local": {"master.pub": str(context.identity.keys.public)}}
    return {
        state: {name: {"key": key, "finger": PublicKey.read(key).fingerprint()} for name, key in found.items()}
        for state, found in listing.items()
    }


async def move_keys(context: Context, shown: dict[str, dict[str, str]], state: str | None, preserve: bool) -> None:
    """`shown` has the keys that the operator saw, by state and ID; none may have been swapped since."""
    current = context.keys.listing()
    for source, found in shown.items():
        for minion_id in (name for name, key in found.items() if current[source].get(name) != key):
            raise Error(f"the key of {minion_id} has changed meanwhile, so nothing was done")
    minion_ids = {minion_id for found in shown.values() for minion_id in found}
    await context.keys.move(sorted(minion_ids), shown.keys(), state, preserve)
    await context.enrolment.push_revocations()


async def preseed(context: Context, minion_id: str, key: str, standby: bool = False) -> None:
    application = wire.convert({"id": minion_id, "key": key}, wire.Application)
    if standby and application.id not in context.keys.accepted:  # first, so that its key sets off no reaction
        await context.mine.set_standby(application.id, True)
    await context.keys.preseed(application.id, str(PublicKey.read(key)))


async def on_standby(context: Context) -> list[str]:
    await context.records.catch_up()
    return sorted(context.records.standby)


async def share_mine(context: Context) -> None:
    """Bring the mine up to date with Salt's, or say why that cannot be done."""
    await context.mine.exchange()


async def rotate(context: Context) -> str:
    await context.keys.rotate()
    await context.enrolment.push_revocations()
    return context.identity.keys.public.fingerprint()


HANDLERS: list[Callable[..., Awaitable[object]]] = [
    resolve,
    submit,
    deliver,
    secrets_in,
    stage,
    keys,
    move_keys,
    preseed,
    on_standby,
    share_mine,
    rotate,
]
