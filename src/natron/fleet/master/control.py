"""What an operator may ask, through the commands. The socket has checked who they are."""

from __future__ import annotations

import random
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import Emit, log, seen_secrets
from natron.fleet.keys import PublicKey
from natron.fleet.master import backup, dashboard, events, rollouts, runners, targets
from natron.fleet.master.delivery import Delivery, Pace
from natron.fleet.master.history import no_such_job
from natron.fleet.master.store import TRANSIT

if TYPE_CHECKING:
    from natron.fleet.master import Master


async def resolve(
    master: Master, emit: Emit, target: str, kind: str, delimiter: str = ":", subset: int = 0
) -> list[str]:
    found = await targets.resolve(master, target, kind, delimiter)
    if subset:
        present = await master.router.present(found)
        return sorted(random.sample(present, min(subset, len(present))))
    # A listed name with no key is a target too, so that a typo does not pass as a success.
    return sorted(targets.named(target)) if kind == "list" else found


async def submit(
    master: Master, emit: Emit, minions: list[str], queue_for: float = 0, once: str = "", **fields: Any
) -> str:
    """Store a job, and return its ID. `deliver` then sends it."""
    if queue_for > master.keep_s:
        raise Error(f"jobs are kept for only {master.keep_s:.0f} seconds", hint="raise keep_jobs_seconds")
    job = wire.convert({"jid": "0" * 20, "start_by": queue_for and time.time() + queue_for, **fields}, wire.Job)
    await master.history.add_job(job, set(minions), once)
    if queue_for:
        await master.records.set("queued", job.jid, job.start_by)
    functions = ",".join(call[0] for call in job.calls)
    log.info("job %s: %s runs %s on %d minions", job.jid, job.extras.get("user"), functions, len(minions))
    return job.jid


async def deliver(
    master: Master, emit: Emit, jid: str, minions: list[str], resumed: bool = False, attended: bool = True, **pace: Any
) -> None:
    record = await master.history.job(jid)
    if not record:
        raise no_such_job(jid)
    if attended:
        await Delivery(master, record, minions, Pace(**pace), emit).complete(resumed=resumed)
    else:
        await master.dispatcher.send_unattended(record, Pace(**pace), resumed=resumed)


async def secrets_in(master: Master, emit: Emit, data: Any) -> list[str]:
    return seen_secrets.within(data)


async def stage(master: Master, emit: Emit, name: str, index: int, data: bytes) -> None:
    """Keep a chunk of a file that `natron cp` is about to send."""
    await master.store.put(f"{TRANSIT}.out.{name}.{index}", data)


async def keys(master: Master, emit: Emit) -> dict[str, Any]:
    await master.records.follower.catch_up()
    listing = {**master.minion_keys.listing(), "local": {"master.pub": str(master.identity.keys.public)}}
    return {
        state: {name: {"key": key, "finger": PublicKey.read(key).fingerprint()} for name, key in found.items()}
        for state, found in listing.items()
    }


async def move_keys(
    master: Master, emit: Emit, shown: dict[str, dict[str, str]], state: str | None, preserve: bool
) -> None:
    """`shown` has the keys that the operator saw, by state and ID; none may have been swapped since."""
    current = master.minion_keys.listing()
    for source, found in shown.items():
        for minion_id in (name for name, key in found.items() if current[source].get(name) != key):
            raise Error(f"the key of {minion_id} has changed meanwhile, so nothing was done")
    minion_ids = {minion_id for found in shown.values() for minion_id in found}
    await master.minion_keys.move(sorted(minion_ids), shown.keys(), state, preserve)
    await master.enrolment.push_revocations()


async def preseed(master: Master, emit: Emit, minion_id: str, key: str) -> None:
    application = wire.convert({"id": minion_id, "key": key}, wire.Application)
    await master.minion_keys.preseed(application.id, str(PublicKey.read(key)))


async def rotate(master: Master, emit: Emit) -> str:
    await master.minion_keys.rotate()
    await master.enrolment.push_revocations()
    return master.identity.keys.public.fingerprint()


HANDLERS: dict[str, Callable[..., Awaitable[Any]]] = {
    "resolve": resolve,
    "submit": submit,
    "deliver": deliver,
    "secrets_in": secrets_in,
    "stage": stage,
    "keys": keys,
    "move_keys": move_keys,
    "preseed": preseed,
    "rotate": rotate,
    "run": runners.run,
    "wheel": runners.wheel,
    "errand": runners.errand,
    "errand_done": runners.errand_done,
    "events": events.stream,
    "fire": events.fire,
    "watch_rollout": rollouts.watch,
    "position": events.position,
    "backup": backup.dump,
    **dashboard.HANDLERS,
}
