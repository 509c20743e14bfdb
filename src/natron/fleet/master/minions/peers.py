"""Start the jobs and runners that minions ask for, as far as `peer` and `peer_run` allow."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.client import endings
from natron.fleet.daemon import log
from natron.fleet.master import control
from natron.fleet.master.context import Context
from natron.fleet.master.jobs.delivery import Pace
from natron.fleet.master.runners.calls import Runners
from natron.fleet.master.storage.history import Returned, chain
from natron.fleet.rules import Call, Rule, pattern, rules_of
from natron.host import link
from natron.util.data import Data, as_list


class PeerCall(Struct, kw_only=True):
    request: wire.Token  # the same when it is sent again
    function: Annotated[str, Meta(min_length=1, max_length=255)]
    positionals: list[Data] = []
    keywords: dict[str, Data] = {}
    secrets: list[str] = []
    timeout: Annotated[float, Meta(gt=0, le=link.LONGEST_PEER_WAIT_S)] = link.LONGEST_PEER_WAIT_S

    def call(self) -> Call:
        """Only the master may say who has asked."""
        keywords = {key: value for key, value in self.keywords.items() if not key.startswith("__pub_")}
        return Call(self.function, self.positionals, keywords)


class PeerJob(PeerCall, kw_only=True):
    target: Annotated[str, Meta(max_length=100_000)]
    kind: str = "glob"
    returners: list[str] = []


class _Grants:
    def __init__(self, option: str, section: Mapping[str, Data], nodegroups: Mapping[str, Data]) -> None:
        self._option = option
        try:
            self._rules = [
                (pattern(who), rule)
                for who, entries in section.items()
                for entry in as_list(entries)
                for rule in rules_of({"@runner": [entry]} if option == "peer_run" else entry, nodegroups)
            ]
        except Error as error:
            raise Error(f"the option {option}: {error.message}", hint=error.hint) from None

    def require(self, minion_id: str, family: str, call: Call) -> list[Rule]:
        found = [rule for who, rule in self._rules if who.fullmatch(minion_id) and rule.allows(family, call)]
        if not found:
            raise self.refusal(minion_id, call.function)
        return found

    def refusal(self, minion_id: str, what: str) -> Error:
        log.warning("%s is not allowed to call %r", minion_id, what)
        return Error(f"{minion_id} is not allowed to call {what}", hint=f"see `{self._option}` on the master")


class Peers:
    def __init__(self, context: Context, runners: Runners) -> None:
        self._context, self._runners, options = context, runners, context.options
        self._jobs = _Grants("peer", options.peer, options.nodegroups)
        self._runs = _Grants("peer_run", options.peer_run, options.nodegroups)

    async def publish(self, minion_id: str, request: PeerJob) -> link.JobReply:
        context, call = self._context, request.call()
        if call.function.startswith("publish."):
            raise Error("a minion may not have another one publish")
        if not (minions := await self._allowed_targets(minion_id, request)):
            return {"jid": None, "hosts": {}}
        once = _begin(minion_id, request)
        extras = {"user": f"minion:{minion_id}", "peer": minion_id, "tgt": request.target, "tgt_type": request.kind}
        fields = {"calls": [tuple(call)], "returners": request.returners, "secrets": request.secrets}
        jid = await control.submit(context, minions, 0, once, extras=extras, **fields)
        events: list[link.JobEvent] = [{"id": name, "missing": "No return in time"} for name in minions]
        record, pace = await context.history.require_job(jid), Pace(request.timeout)
        resumed = not await context.store.claim(f"begun.{jid}")
        with suppress(TimeoutError):
            async with asyncio.timeout(request.timeout):
                await context.dispatcher.delivery(record, minions, pace, events.append).complete(resumed=resumed)
        return {"jid": jid, "hosts": endings(events)}

    async def run(self, minion_id: str, request: PeerCall) -> link.RunnerReply:
        self._runs.require(minion_id, "runner", call := request.call())
        started = await self._runners.call(
            "run",
            lambda line: None,
            call.function,
            list(call.positionals),
            dict(call.keywords),
            user=f"minion:{minion_id}",
            detached=True,
            secrets=request.secrets,
            through_api=True,
            once=_begin(minion_id, request),
            peer=minion_id,
        )
        try:
            async with asyncio.timeout(request.timeout):
                returned = await self._return_of(started["jid"])
        except TimeoutError:
            raise Error(f"{call.function} is still running, as the job {started['jid']}") from None
        return {**returned.value, "retcode": returned.retcode}

    async def _allowed_targets(self, minion_id: str, request: PeerJob) -> list[str]:
        """The list that is checked is the list that gets the job."""
        rules, resolve = self._jobs.require(minion_id, "local", request.call()), self._context.targets.resolve
        minions = await resolve(request.target, request.kind, pillar=False)
        forbidden = set(minions)
        for rule in rules:
            forbidden -= set(await resolve(*rule.target, among=minions) if rule.target else minions)
        if forbidden:
            raise self._jobs.refusal(minion_id, f"{request.function} on all of {request.target:.200}")
        return minions

    async def _return_of(self, jid: str) -> Returned:
        history, returns = self._context.history, asyncio.Queue[Returned]()
        history.return_watchers.add(jid, watcher := returns.put_nowait)
        try:
            return next(iter((await history.returns(jid)).values()), None) or await returns.get()
        finally:
            history.return_watchers.remove(jid, watcher)


def _begin(minion_id: str, request: PeerCall) -> str:
    """Mark what follows as begun by no person, and return the name under which it starts only once."""
    chain.set((f"peer:{minion_id}",))
    return hashlib.sha256(f"{minion_id} {request.request}".encode()).hexdigest()
