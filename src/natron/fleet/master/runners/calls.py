"""Call a runner or a wheel function, and tell of it on the event bus.

A tree runner, such as an orchestration, needs the tree and its engine. It is stored as a job and run in another
process: the caller's own, or one that the master starts. In requests and subjects it is named `errand`.
"""

from __future__ import annotations

import asyncio
import hashlib
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Sequence

from natron.arguments import signature
from natron.errors import Error, as_error, did_you_mean
from natron.fleet import wire
from natron.fleet.automation import tree_runners
from natron.fleet.client import master_id
from natron.fleet.daemon import Emit, log, spawn
from natron.fleet.master import events
from natron.fleet.master.context import Context
from natron.fleet.master.jobs import redaction
from natron.fleet.master.rollouts.approval import actor_of
from natron.fleet.master.runners import bus, cache, fileserver, jobs, keys, manage, rollout, tokens  # noqa: F401
from natron.fleet.master.runners.registry import FAMILIES, Runner
from natron.fleet.master.storage.history import JobRecord, Returned, stamp
from natron.fleet.master.storage.store import TRANSIT
from natron.host.link import Call
from natron.remote import portable
from natron.util.data import Data

MAX_TOLD = 64 << 10  # bytes of a return that is kept only as an event
_PREFIXES = {"run": "runner", "wheel": "wheel"}


class Runners:
    def __init__(self, context: Context, name: str, folder: str) -> None:
        self.context, self.store, self.history = context, context.store, context.history
        self._name, self._folder = name, folder  # of this master
        self._processes = asyncio.Semaphore(context.options.max_runner_processes or 1 << 20)
        self._pids: dict[str, int] = {}  # by job

    async def call(
        self,
        family: str,
        emit: Emit,
        function: str,
        positionals: list[Data],
        keywords: dict[str, Data],
        user: str = "",
        detached: bool = False,
        here: bool = False,
        secrets: Sequence[str] = (),
        through_api: bool = False,
        once: str = "",
        **extras: Data,
    ) -> dict[str, Data]:
        """Return the call's `jid` and `tag` and, unless it is detached or a tree runner for the caller, how it ended.

        Of the calls that have the same `once`, only the first is performed.
        """
        if not function:
            return {"return": _summaries(family), "retcode": 0, "success": True}
        runner = FAMILIES[family].get(function)
        if not runner and not (family == "run" and await self._may_be_in_tree(function)):
            known = _summaries(family)
            raise Error(f"{function} is not available", hint=did_you_mean(function, known) or "`natron run` lists them")
        if detached and runner and runner.attended:
            raise Error(f"{function} must be waited for, since what it returns is not kept")
        user = user or "master"
        redaction.api_user.set(user if through_api else None)
        actor = await actor_of(self.history, function, extras)
        work = runner and self._bound(runner, (function, positionals, keywords), emit=emit, user=user, actor=actor)
        extras.update({} if runner else actor.as_extras())
        extras.update(family=family, user=user, tgt=master_id(self.context.options), tgt_type="list")
        gives_secrets = "peer" in extras or function.startswith(("nacl.", "sdb.", "vault."))
        extras.update(private=gives_secrets or bool(runner and runner.private))
        calls = [(f"{_PREFIXES[family]}.{function}", positionals, keywords)]
        if positionals or keywords:
            await self.context.new_secrets.learn()
        job = wire.Job(self.history.new_jid(), calls, extras=extras, secrets=list(secrets))
        if work and not detached:
            if once and not await self.store.claim(f"call.{once}"):
                return {"return": None, "retcode": 0, "success": True}
            for event in events.begun(JobRecord(job, set())):
                await self.history.add_event(*event)
            return await self._perform(job, work, kept=False)
        await self.history.add_job(job, set(), once)
        if detached and not work:  # it may have to wait its turn, and no caller will ask again after a restart
            await self.store.put(self._note(job.jid), b"due")
        is_repeated = work and once and not await self.store.claim(f"begun.{job.jid}")
        if (work or detached or not here) and not is_repeated:
            task = spawn(self._perform(job, work, kept=True) if work else self._run_in_process(job))
            if not detached:
                emit({"jid": job.jid})  # since it goes on if the caller is cut off
                return dict(await asyncio.shield(task))
        return {"jid": job.jid, "tag": events.tag_of(job)}

    async def resume(self) -> None:
        """Take up those that were still waiting for a process when the master stopped."""
        jids = [entry.subject.rpartition(".")[2] async for entry in self.store.scan(self._note("*"))]
        for record in filter(None, [await self.history.job(jid) for jid in jids]):
            spawn(self._run_in_process(record.job))

    def _note(self, jid: str) -> str:
        return f"{TRANSIT}.errand.{hashlib.sha256(self._name.encode()).hexdigest()}.{jid}"

    async def describe(self, jid: str) -> dict[str, Data]:
        """Tell the process of a tree runner what to run."""
        record = await self.history.require_job(jid)
        function, positionals, keywords = record.job.calls[0]
        called = (function.partition(".")[2], positionals, keywords)
        about = {"user": record.job.extras["user"], "chain": record.chain, "secrets": record.job.secrets}
        options = {**self.context.options, "__peer__": record.job.extras.get("peer")}
        return {"options": portable(options), "call": called, **about}

    async def done(self, jid: str, **ending: Data) -> dict[str, Data]:
        return await self._finish((await self.history.require_job(jid)).job, kept=True, **ending)

    async def interrupt(self, jid: str) -> None:
        """Do to a tree runner's process what Ctrl-C does to one that the caller runs."""
        if jid not in self._pids:
            raise Error(f"the runner {jid} is not interrupted, since it has ended or still waits for its turn")
        os.kill(self._pids[jid], signal.SIGTERM)

    async def _may_be_in_tree(self, function: str) -> bool:
        if function in tree_runners.BUILT_IN or self.context.options.runner_dirs:
            return True
        if os.path.isdir(self.context.options.extension_folder()):
            return True
        if self.context.releases.are_pinned:  # what is in the tree now says nothing
            return True
        manifest = await asyncio.to_thread(self.context.site.manifest)
        return any("_runners" in environment["folders"] for environment in manifest.environments.values())

    def _bound(self, runner: Runner, call: Call, **provided: object) -> Callable[[], Awaitable[Data]]:
        """A runner may ask for what is `provided`, which no caller can set."""
        (name, positionals, given), taken = call, signature(runner.function)
        keywords = {key.removesuffix("_"): value for key, value in given.items()}  # Salt's callers write `id_`
        if len(keywords) < len(given):
            raise Error(f"{name} is given an argument twice, with and without an underscore")
        keywords = {key: value for key, value in keywords.items() if key not in runner.needless}
        if isinstance(listed := keywords.get("tgt"), list) and keywords.get("tgt_type") in (None, "list"):
            keywords.update(tgt=",".join(map(str, listed)), tgt_type="list")
        for key in [*taken.unknown(keywords), *keywords.keys() & provided.keys()]:
            hint = did_you_mean(key, taken.parameters.keys() - provided.keys())
            raise Error(f"{name} has no argument {key}", hint=hint)
        keywords.update({key: value for key, value in provided.items() if key in taken.parameters})
        return taken.bind(self.context, positionals, keywords)

    async def _perform(self, job: wire.Job, work: Callable[[], Awaitable[Data]], *, kept: bool) -> dict[str, Data]:
        try:
            await self.context.records.catch_up()
            value = await work()
        except Exception as exception:
            if not isinstance(exception, (Error, OSError)):
                log.exception("%s failed", job.calls[0][0])
            return await self._finish(job, as_error(exception).describe(), 1, raised=True, kept=kept)
        return await self._finish(job, value, 0, kept=kept)

    async def _run_in_process(self, job: wire.Job) -> dict[str, Data]:
        """The process has a session of its own and reports over the socket, so it outlives a restart of the master."""
        async with self._processes:
            await self.store.purge(self._note(job.jid))
            if job.automatic and not await self.store.claim(f"begun.{job.jid}"):  # a reaction has asked again
                return {}
            command = [sys.executable, "-P", "-m", tree_runners.__name__, self._folder, job.jid]
            self._pids[job.jid] = pid = os.posix_spawn(sys.executable, command, os.environ, setsid=True)
            while not (status := os.waitpid(pid, os.WNOHANG))[0]:
                await asyncio.sleep(0.05)
            del self._pids[job.jid]
        for returned in (await self.history.returns(job.jid)).values():
            return {**returned.value, "tag": events.tag_of(job), "retcode": returned.retcode}
        problem = Error(f"the runner's process ended with the status {os.waitstatus_to_exitcode(status[1])}")
        return await self._finish(job, problem.describe(), 1, raised=True, kept=True)

    async def _finish(
        self, job: wire.Job, value: Data, retcode: int, raised: bool = False, *, kept: bool
    ) -> dict[str, Data]:
        data: dict[str, Data] = {"fun": job.calls[0][0], "jid": job.jid, "user": job.extras["user"]}
        data["fun_args"] = redaction.arguments_of(job)
        data.update({"_stamp": stamp(time.time()), "return": value, "success": not retcode})
        data.update({"raised": True} if raised else {})
        returned, size = Returned(job.extras["tgt"], data, retcode, 0), len(wire.encode(data))
        if kept:
            await self.history.add_return(job.jid, returned, size)
            if retcode:
                log.warning("%s failed; see `natron run jobs.lookup_jid %s`", job.calls[0][0], job.jid)
        else:
            returned.value = {**data, "return": "VALUE_TRIMMED"} if size > MAX_TOLD else data
            for event in events.ended(job, returned):
                await self.history.add_event(*event)
        return {**data, "tag": events.tag_of(job), "retcode": retcode}


def _summaries(family: str) -> dict[str, str]:
    functions: dict[str, Callable[..., object]] = {name: each.function for name, each in FAMILIES[family].items()}
    functions.update(tree_runners.BUILT_IN if family == "run" else {})
    return {name: (functions[name].__doc__ or "").partition("\n")[0] for name in sorted(functions)}
