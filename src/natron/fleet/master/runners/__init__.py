"""Salt's runner and wheel functions: how one is called, and told of on the event bus.

Those that need the tree and its engine, such as an orchestration, are errands. An errand is stored as a job and done
in another process: the caller's own, or one that the master starts.
"""

from __future__ import annotations

import asyncio
import hashlib
import os
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from natron.arguments import signature
from natron.errors import Error, as_error, did_you_mean
from natron.fleet import wire
from natron.fleet.automation import tree_runners
from natron.fleet.client import master_id
from natron.fleet.daemon import Emit, log, spawn
from natron.fleet.master import events, redaction
from natron.fleet.master.history import JobRecord, Returned, no_such_job, stamp
from natron.fleet.master.runners import bus, cache, fileserver, jobs, keys, manage  # noqa: F401
from natron.fleet.master.runners.registry import FAMILIES, Runner
from natron.fleet.master.store import TRANSIT
from natron.remote import portable

if TYPE_CHECKING:
    from natron.fleet.master import Master

MAX_TOLD = 64 << 10  # bytes of a return that is kept only as an event
_PREFIXES = {"run": "runner", "wheel": "wheel"}


async def call(
    family: str,
    master: Master,
    emit: Emit,
    function: str,
    positionals: list[Any],
    keywords: dict[str, Any],
    user: str = "",
    detached: bool = False,
    here: bool = False,
    secrets: Sequence[str] = (),
    through_api: bool = False,
    once: str = "",
    **extras: Any,
) -> dict[str, Any]:
    """Return the call's `jid` and `tag` and, unless it is detached or an errand for the caller, how it ended.

    Of the calls that have the same `once`, only the first is performed.
    """
    if not function:
        return {"return": _summaries(family), "retcode": 0, "success": True}
    runner = FAMILIES[family].get(function)
    if not runner and not (family == "run" and await _may_be_errand(master, function)):
        known = _summaries(family)
        raise Error(f"{function} is not available", hint=did_you_mean(function, known) or "`natron run` lists them")
    user = user or "master"
    redaction.api_user.set(user if through_api else None)
    work = runner and _bound(master, runner, (function, positionals, keywords), emit=emit, user=user)
    extras.update(family=family, user=user, tgt=master_id(master.options), tgt_type="list")
    extras.update(private=bool(runner and runner.private))
    calls = [(f"{_PREFIXES[family]}.{function}", positionals, keywords)]
    job = wire.Job(master.history.new_jid(), calls, extras=extras, secrets=list(secrets))
    if work and not detached:
        if once and not await master.store.claim(f"call.{once}"):
            return {"return": None, "retcode": 0, "success": True}
        for event in events.begun(JobRecord(job, set())):
            await master.history.add_event(*event)
        return await _perform(master, job, work, kept=False)
    await master.history.add_job(job, set(), once)
    if detached and not work:  # it may have to wait its turn, and no caller will ask again after a restart
        await master.store.put(_note(master, job.jid), b"due")
    is_repeated = work and once and not await master.store.claim(f"begun.{job.jid}")
    if (work or detached or not here) and not is_repeated:
        task = spawn(_perform(master, job, work, kept=True) if work else _send_on_errand(master, job))
        if not detached:
            return dict(await asyncio.shield(task))
    return {"jid": job.jid, "tag": events.tag_of(job)}


run, wheel = partial(call, "run"), partial(call, "wheel")


async def resume_errands(master: Master) -> None:
    """Take up those that were still waiting for a process when the master stopped."""
    jids = [entry.subject.rpartition(".")[2] async for entry in master.store.scan(_note(master, "*"))]
    for record in filter(None, [await master.history.job(jid) for jid in jids]):
        spawn(_send_on_errand(master, record.job))


def _note(master: Master, jid: str) -> str:
    return f"{TRANSIT}.errand.{hashlib.sha256(master.name.encode()).hexdigest()}.{jid}"


async def errand(master: Master, emit: Emit, jid: str) -> dict[str, Any]:
    """Tell the process that does an errand what it is."""
    record = await _stored(master, jid)
    function, positionals, keywords = record.job.calls[0]
    called = (function.partition(".")[2], positionals, keywords)
    return {
        "options": portable(master.options),
        "call": called,
        "user": record.job.extras["user"],
        "chain": record.chain,
        "secrets": record.job.secrets,
    }


async def errand_done(master: Master, emit: Emit, jid: str, **ending: Any) -> dict[str, Any]:
    return await _finish(master, (await _stored(master, jid)).job, kept=True, **ending)


def _summaries(family: str) -> dict[str, str]:
    functions: dict[str, Any] = {name: each.function for name, each in FAMILIES[family].items()}
    functions.update(tree_runners.BUILT_IN if family == "run" else {})
    return {name: (functions[name].__doc__ or "").partition("\n")[0] for name in sorted(functions)}


async def _may_be_errand(master: Master, function: str) -> bool:
    if function in tree_runners.BUILT_IN or master.options.get("runner_dirs"):
        return True
    manifest = await asyncio.to_thread(master.site.manifest)
    return any("_runners" in environment["folders"] for environment in manifest.environments.values())


def _bound(
    master: Master, runner: Runner, call: tuple[str, list[Any], dict[str, Any]], **provided: Any
) -> Callable[[], Awaitable[Any]]:
    """A runner may ask for what is `provided`, which no caller can set."""
    (name, positionals, given), taken = call, signature(runner.function)
    keywords = {key.removesuffix("_"): value for key, value in given.items()}  # Salt's callers write `id_`
    if len(keywords) < len(given):
        raise Error(f"{name} is given an argument twice, with and without an underscore")
    keywords = {key: value for key, value in keywords.items() if key not in runner.needless}
    if isinstance(listed := keywords.get("tgt"), list) and keywords.get("tgt_type") in (None, "list"):
        keywords.update(tgt=",".join(map(str, listed)), tgt_type="list")
    for key in [*taken.unknown(keywords), *keywords.keys() & provided.keys()]:
        raise Error(f"{name} has no argument {key}", hint=did_you_mean(key, taken.parameters.keys() - provided.keys()))
    return taken.bind(master, positionals, {**keywords, **{k: v for k, v in provided.items() if k in taken.parameters}})


async def _perform(master: Master, job: wire.Job, work: Callable[[], Awaitable[Any]], *, kept: bool) -> dict[str, Any]:
    try:
        await master.records.follower.catch_up()
        value = await work()
    except Exception as exception:
        if not isinstance(exception, (Error, OSError)):
            log.exception("%s failed", job.calls[0][0])
        return await _finish(master, job, as_error(exception).describe(), 1, raised=True, kept=kept)
    return await _finish(master, job, value, 0, kept=kept)


async def _send_on_errand(master: Master, job: wire.Job) -> dict[str, Any]:
    """The process has a session of its own and reports over the socket, so it outlives a restart of the master."""
    async with master.errands:
        await master.store.purge(_note(master, job.jid))
        if job.automatic and not await master.store.claim(f"begun.{job.jid}"):  # a reaction has asked again
            return {}
        command = [sys.executable, "-P", "-m", tree_runners.__name__, master.folder, job.jid]
        pid = os.posix_spawn(sys.executable, command, os.environ, setsid=True)
        while not (status := os.waitpid(pid, os.WNOHANG))[0]:
            await asyncio.sleep(0.05)
    for returned in (await master.history.returns(job.jid)).values():
        return {**returned.value, "tag": events.tag_of(job), "retcode": returned.retcode}
    problem = Error(f"the runner's process ended with the status {os.waitstatus_to_exitcode(status[1])}")
    return await _finish(master, job, problem.describe(), 1, raised=True, kept=True)


async def _finish(
    master: Master, job: wire.Job, value: Any, retcode: int, raised: bool = False, *, kept: bool
) -> dict[str, Any]:
    data = {"fun": job.calls[0][0], "jid": job.jid, "user": job.extras["user"], "fun_args": redaction.arguments_of(job)}
    data.update({"_stamp": stamp(time.time()), "return": value, "success": not retcode})
    data.update({"raised": True} if raised else {})
    returned, size = Returned(job.extras["tgt"], data, retcode, 0), len(wire.encode(data))
    if kept:
        await master.history.add_return(job.jid, returned, size)
        if retcode:
            log.warning("%s failed; see `natron run jobs.lookup_jid %s`", job.calls[0][0], job.jid)
    else:
        returned.value = {**data, "return": "VALUE_TRIMMED"} if size > MAX_TOLD else data
        for event in events.ended(job, returned):
            await master.history.add_event(*event)
    return {**data, "tag": events.tag_of(job), "retcode": retcode}


async def _stored(master: Master, jid: str) -> JobRecord:
    if record := await master.history.job(jid):
        return record
    raise no_such_job(jid)
