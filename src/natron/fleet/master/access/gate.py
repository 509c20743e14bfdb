"""Check each request of a user against their rules, and record it. A request without a guard here is root's alone."""

from __future__ import annotations

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn, get_type_hints

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.access.policy import Blacklist
from natron.fleet.access.user import User, caller
from natron.fleet.daemon import Emit
from natron.fleet.master import control
from natron.fleet.master.access.audit import Audit
from natron.fleet.master.access.tokens import Tokens
from natron.fleet.master.context import Context
from natron.fleet.master.jobs.redaction import typed_secrets
from natron.fleet.rules import Call, key_call
from natron.host.secrets import Secrets
from natron.remote import portable
from natron.util.data import Data
from natron.util.ipc import Denied, Unavailable

Handle = Callable[[str, dict[str, Any], Emit], Awaitable[Any]]
_Sent = tuple[str, list[Data], dict[str, Data]]  # a call
RECHECK_S = 3  # how long a stream of events may outlast its token
_EXTRAS = ("tgt", "tgt_type", "metadata", "ret_config", "ret_kwargs")
# The master's options that decide what a command sends and prints.
_SETTINGS = """batch batch_safe_limit batch_safe_size cli_summary color output output_indent show_jid show_timeout
    state_output state_output_diff state_verbose timeout""".split()


class Gate:
    def __init__(self, context: Context, audit: Audit, handle: Handle) -> None:
        self.context, self.audit, self.handle = context, audit, handle
        self.blacklist = Blacklist(context.options.publisher_acl_blacklist)

    async def answer(self, user: User, kind: str, fields: dict[str, Any], emit: Emit, client: str = "") -> object:
        """`client` is the API's name for the way in which it was asked."""
        request = await self._request(user, emit, client)
        if kind not in _GUARDS:
            if not user.is_root:
                await request.refuse(f"{user.name} may not do this; only root may", request=kind[:80])
            await request.note("request", request=kind)
            return await self.handle(kind, fields, emit)
        if not user.is_root:
            await request.require_unlisted()
        guard = getattr(request, kind)
        return await guard(**(fields if user.is_root else _checked(kind, portable(fields))))

    async def show(self, user: User, client: str, like: Call, kind: str, fields: dict[str, Any]) -> object:
        """Answer a request that tells what the call `like` would, in a form that is quicker to show."""
        request = await self._request(user, lambda item: None, client)
        await request.require(client, [like])
        return await self.handle(kind, fields, request.emit)

    async def _request(self, user: User, emit: Emit, client: str) -> _Request:
        of_minions = [{rule.target for rule in rules if "local" in rule.families} for rules in user.grants]
        caller.set(user := user._replace(hosts=await self.context.targets.reach(filter(None, of_minions))))
        return _Request(self, user, emit, client)


class _Request:
    """The guards have the names of the requests. Their `more` is empty for all but root."""

    def __init__(self, gate: Gate, user: User, emit: Emit, client: str) -> None:
        self.gate, self.context, self.user, self.emit, self.client = gate, gate.context, user, emit, client

    async def settings(self) -> dict[str, Data]:
        return {key: portable(self.context.options[key]) for key in _SETTINGS if key in self.context.options}

    async def permit(self, family: str, calls: list[_Sent], minions: list[str], aimed: dict[str, str]) -> None:
        await self.require(family, _calls(calls), minions, tgt=aimed.get("tgt"), tgt_type=aimed.get("tgt_type"))

    async def reaches(self, call: _Sent, minions: list[str]) -> bool:
        return self.user.may("local", Call(*call)) and await self._reaches(Call(*call), minions)

    async def resolve(self, target: str, kind: str, delimiter: str = ":", subset: int = 0) -> list[str]:
        aimed: dict[str, Data] = {"tgt": target, "tgt_type": kind}
        if not all(any("local" in rule.families for rule in rules) for rules in self.user.grants):
            await self.refuse(f"{self.user.name} may run nothing on minions", **aimed)
        found = await control.resolve(self.context, target, kind, delimiter)
        if not self.user.sees(found):
            await self.refuse(f"{self.user.name} may run nothing on some of these minions", **aimed)
        return await control.resolve(self.context, ",".join(found), "list", subset=max(subset, 0)) if subset else found

    async def submit(
        self,
        minions: list[str],
        calls: list[_Sent],
        extras: Mapping[str, Data] = {},
        queue_for: float = 0,
        progress: bool = False,
        returners: Sequence[str] = (),
        **more: Data,
    ) -> str:
        """The list that is checked is the list that is used."""
        if not calls:
            raise Error("a job needs a function")
        aimed = {key: extras.get(key) for key in ("tgt", "tgt_type")}
        if not self.user.is_root:
            extras = {"user": self.user.name, **{key: extras[key] for key in _EXTRAS if key in extras}}
        await self.require("local", asked := _calls(calls), minions, **aimed)
        if extras.get("ret_kwargs") and not await self.reaches(("cmd.run", [], {}), minions):  # they can name any file
            await self.refuse("only those who may run cmd.run may give a returner its settings", "local", asked)
        if not self.user.is_root:
            self.gate.audit.require_writable()
        job = {
            "calls": calls,
            "extras": dict(extras),
            "queue_for": queue_for,
            "progress": progress,
            "returners": returners,
        }
        jid: str = await self._pass("submit", minions=minions, **job, **more)
        await self.note("run", "local", asked, **aimed, jid=jid, minions=len(minions), hosts=minions)
        return jid

    async def deliver(
        self,
        jid: wire.Jid,
        minions: list[str],
        resumed: bool = False,
        attended: bool = True,
        timeout: float = 10,
        batch: int | None = None,
        batch_wait: float = 0,
        failhard: bool = False,
    ) -> None:
        record = await self.context.history.require_job(jid)
        sent = record.job.extras
        if not self.user.is_root and (sent.get("user") != self.user.name or sent.keys() - {"user", *_EXTRAS}):
            await self.refuse(f"{self.user.name} has not sent the job {jid}", jid=jid)
        await self.require("local", _calls(record.job.calls), record.targets, jid=jid)
        pace = {"timeout": timeout, "batch": batch, "batch_wait": batch_wait, "failhard": failhard}
        await self._pass("deliver", jid=jid, minions=minions, resumed=resumed, attended=attended, **pace)

    async def stage(self, name: str, index: int, data: bytes) -> None:
        await self.require("local", [Call("cp.receive")])
        if not re.fullmatch("[0-9a-f]{32}", name):
            raise Error("a request is malformed")
        await self._pass("stage", name=name, index=index, data=data)

    async def run(
        self, function: str, positionals: list[Data], keywords: dict[str, Data], detached: bool = False, **more: Data
    ) -> object:
        running = self._call("run", Call(function, positionals, keywords), detached=detached, **more)
        return await (self._while_logged_in(running) if function == "state.event" and self.user.token else running)

    async def wheel(
        self, function: str, positionals: list[Data], keywords: dict[str, Data], detached: bool = False, **more: Data
    ) -> object:
        return await self._call("wheel", Call(function, positionals, keywords), detached=detached, **more)

    async def interrupt(self, jid: wire.Jid) -> None:
        if (
            not self.user.is_root
            and (await self.context.history.require_job(jid)).job.extras.get("user") != self.user.name
        ):
            await self.refuse(f"{self.user.name} has not sent the job {jid}", jid=jid)
        await self.note("interrupt", jid=jid)
        await self._pass("interrupt", jid=jid)

    async def keys(self) -> object:
        await self.require("wheel", [Call("key.list_all")])
        return await self._pass("keys")

    async def move_keys(self, shown: dict[str, dict[str, str]], state: str | None, preserve: bool) -> None:
        if state not in (verbs := {"accepted": "accept", "rejected": "reject", None: "delete"}):
            raise Error("a key can be accepted, rejected or deleted")
        calls = [key_call(verbs[state], name, source) for source, keys in shown.items() for name in keys]
        await self.require("wheel", calls or [Call(f"key.{verbs[state]}")])
        await self.note("run", "wheel", calls, keys=shown)
        await self._pass("move_keys", shown=shown, state=state, preserve=preserve)

    async def status(self, target: str, kind: str, stale_s: float = 0) -> object:
        await self.require("runner", [Call("manage.status")])
        return await self._pass("status", target=target, kind=kind, stale_s=stale_s)

    async def watch_rollout(self, rollout_id: str) -> None:
        await self.require("runner", [Call("rollout.status", (rollout_id,))])
        await self._pass("watch_rollout", rollout_id=rollout_id)

    async def events(self, after: int, seconds: float) -> None:
        """All for those who may watch the bus, jobs for those who may look them up, and their own for others."""
        sees_all, sees_jobs = (self.user.may("runner", Call(each)) for each in ("state.event", "jobs.list_job"))

        def emit(event: Any) -> None:
            tag, data, _ = event
            if sees_all or (tag.startswith("salt/job/") and (sees_jobs or data.get("user") == self.user.name)):
                self.emit(event)
            else:
                self.emit((None, None, event[2]))  # so that the next request need not pass it again

        await self.gate.handle("events", {"after": after, "seconds": min(seconds, RECHECK_S)}, emit)

    async def require(self, family: str, calls: Sequence[Call], minions: Collection[str] = (), **about: Data) -> None:
        user, blacklist = self.user, self.gate.blacklist
        for call in calls:
            await self.require_unlisted(family, [call], **about)
            if blacklist.has_function(call.function):
                await self.refuse(f"publisher_acl_blacklist has {call.function}", family, [call], **about)
            if not user.may(family, call):
                is_named = all(any(rule.function.fullmatch(call.function) for rule in it) for it in user.grants)
                how = " with these arguments" if is_named and (call.positionals or call.keywords) else ""
                await self.refuse(f"{user.name} may not run {call.function}{how}", family, [call], **about)
            if minions and not await self._reaches(call, minions):
                reason = f"{user.name} may not run {call.function} on all of these minions"
                await self.refuse(reason, family, [call], **about)

    async def require_unlisted(self, family: str = "", calls: Sequence[Call] = (), **about: Data) -> None:
        if self.gate.blacklist.has_user(self.user.name):
            await self.refuse(f"publisher_acl_blacklist has the user {self.user.name}", family, calls, **about)

    async def refuse(self, reason: str, family: str = "", calls: Sequence[Call] = (), **about: Data) -> NoReturn:
        await self.note("refused", family, calls, **about)
        option = "external_auth" if self.user.eauth in ("pam", "ldap") else "publisher_acl"
        rules = "the token's scope and its maker's rules must both allow it" if self.user.written[1:] else ""
        raise Denied(reason, hint=None if "blacklist" in reason else rules or f"{option} has the rules")

    async def note(self, action: str, family: str = "", calls: Sequence[Call] = (), **details: Data) -> None:
        user = self.user
        if calls:
            await self.context.new_secrets.learn()
            told = [{"fun": function, "arg": list(arg), "kwarg": dict(kwarg)} for function, arg, kwarg in calls]
            secrets = Secrets(typed_secrets(wire.Job("", [(it[0], list(it[1]), dict(it[2])) for it in calls])))
            details = secrets.hide_within({"client": self.client or family, "calls": told, **details})
        details.update({"eauth": user.eauth}, **({"person": user.person} if user.person != user.name else {}))
        with suppress(*[Unavailable] * user.is_root):  # who must be able to mend a full disk
            await self.gate.audit.note(action, user.name, user.address, **details)

    async def _call(self, kind: str, call: Call, **manner: Data) -> object:
        family = "runner" if kind == "run" else kind
        if call.function:  # without one, it lists them
            await self.require(family, [call])
            await self.note("run", family, [call])
        if not self.user.is_root:
            manner.update(user=self.user.name, through_api=True)
        return await self._pass(kind, **call._asdict(), **manner)

    async def _reaches(self, call: Call, minions: Collection[str]) -> bool:
        return await self.context.targets.covers(self.user.targets("local", call), minions)

    async def _while_logged_in(self, work: Awaitable[object]) -> object:
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=RECHECK_S))[0]:
                if not await Tokens(self.context.records).token(self.user.token):
                    raise Denied("the login has ended")
            return task.result()
        finally:
            task.cancel()

    async def _pass(self, kind: str, /, **fields: Data) -> Any:
        return await self.gate.handle(kind, fields, self.emit)


_GUARDS = """settings permit reaches resolve submit deliver stage run wheel keys move_keys watch_rollout
    interrupt status events""".split()
_ROOTS = ("user", "here", "secrets")  # what a command says of itself, which counts only if root runs it


def _checked(kind: str, fields: dict[str, Data]) -> dict[str, Data]:
    signature, types = _schema(kind)
    try:
        given = {key: wire.convert(value, types[key]) for key, value in fields.items() if key not in _ROOTS}
        signature.bind(None, **given)
    except (KeyError, TypeError):
        raise Error(f"the request {kind} is malformed", hint="is this natron's release the master's?") from None
    return given


@cache
def _schema(kind: str) -> tuple[inspect.Signature, dict[str, Any]]:
    guard = getattr(_Request, kind)
    types = get_type_hints(guard, include_extras=True)
    return inspect.signature(guard), {key: it for key, it in types.items() if key not in ("more", "return")}


def _calls(calls: Iterable[_Sent]) -> list[Call]:
    return [Call(*call) for call in calls]
