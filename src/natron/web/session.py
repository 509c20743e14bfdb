"""Check each call of a logged-in user against the rules, record it, and send it to the master."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NoReturn

from natron.errors import Error
from natron.fleet.rules import Call, Target
from natron.host.link import RunnerReply
from natron.host.secrets import Secrets
from natron.remote import portable
from natron.runtime.job import is_state_function
from natron.util.data import Data
from natron.web import Refusal
from natron.web.audit import Audit
from natron.web.link import Link, Page
from natron.web.rules import Grant
from natron.web.settings import Settings

_WATCHABLE = 200  # minions; the states of more are not reported one by one


def key_call(verb: str, minion_id: str, state: str) -> Call:
    return Call(f"key.{verb}", (), {"match": minion_id, **({"include_rejected": True} if state == "rejected" else {})})


@dataclass
class Session:
    user: str
    groups: list[str]
    address: str
    grant: Grant
    _settings: Settings
    _master: Link
    _audit: Audit
    _secrets: Secrets = field(default_factory=Secrets)

    def may(self, client: str, call: Call) -> bool:
        """For a `local` client, this says only that there are minions on which the call is allowed."""
        return client in self._settings.clients and bool(self._targets(client, call))

    async def may_run(self, call: Call, target: Target) -> bool:
        """Tell whether a job could be started, with nothing recorded."""
        if not self.may("local_async", call):
            return False
        everywhere = None in self._targets("local_async", call)
        return everywhere or await self._reaches("local_async", call, await self._resolve(target))

    def require(self, client: str, call: Call, **details: object) -> None:
        if client not in self._settings.clients:
            raise Error(f"the client {client} is not enabled", hint="add it to netapi_enable_clients")
        if not self._targets(client, call):
            is_named = any(rule.function.fullmatch(call.function) for rule in self.grant.rules)
            how = " with these arguments" if is_named and (call.positionals or call.keywords) else ""
            self._refuse(f"{self.user} may not run {call.function}{how}", client, [call], **details)

    async def submit(
        self,
        client: str,
        calls: Sequence[Call],
        target: Target,
        *,
        subset: int = 0,
        returners: Sequence[str] = (),
        metadata: Data = None,
    ) -> tuple[str, list[str]]:
        """Store a job, and return its ID and its minions. The list that is checked is the list that is used."""
        aimed = {"tgt": target.expression, "tgt_type": target.kind}
        await self._learn_secrets(calls, target)
        for call in calls:  # before the target is looked at, which can tell about pillars
            self.require(client, call, **aimed)
        minions = await self._resolve(target)
        for call in calls:
            if not await self._reaches(client, call, minions):
                reason = f"{self.user} may not run {call.function} on all of these minions"
                self._refuse(reason, client, [call], **aimed)
        if minions and subset:
            minions = await self._resolve(Target(",".join(minions), "list"), subset=subset)
        if not minions:
            return "", []
        await self._learn_secrets(calls, minions=minions if any(any(call[1:]) for call in calls) else ())
        jid = await self._master.ask(
            "submit",
            minions=minions,
            calls=[[call.function, list(call.positionals), dict(call.keywords)] for call in calls],
            progress=len(minions) <= _WATCHABLE and any(is_state_function(call.function) for call in calls),
            returners=list(returners),
            extras={"user": self.user, **aimed, **({"metadata": metadata} if metadata else {})},
        )
        self._note("run", client, calls, **aimed, jid=jid, minions=len(minions))  # before it is delivered
        return jid, minions

    async def call(self, client: str, call: Call) -> RunnerReply:
        """Call a runner or a wheel function."""
        await self._learn_secrets(call)
        self.require(client, call)
        self._note("run", client, [call])
        fields = {"function": call.function, "positionals": list(call.positionals), "keywords": dict(call.keywords)}
        kind: Literal["run", "wheel"] = "wheel" if client.startswith("wheel") else "run"
        detached = client.endswith("_async")
        return await self._master.ask(kind, **fields, user=self.user, detached=detached, through_api=True)

    async def value(self, client: str, call: Call) -> Data:
        if not (ended := await self.call(client, call))["success"]:
            raise Error(str(ended["return"]).removeprefix("error: "))
        return ended["return"]

    async def ask(self, client: str, like: Call, kind: Page, /, **fields: str | int) -> dict[str, Data]:
        """Read from the master what the call `like` would tell, in a form that is quicker to show."""
        self.require(client, like)
        return await self._master.ask(kind, **fields)

    async def move_key(self, verb: str, minion_id: str, state: str, key: str) -> None:
        """Accept or reject a key, and only if it is still the one that the user saw."""
        call = key_call(verb, minion_id, state)
        self.require("wheel", call)
        self._note("run", "wheel", [call], key=key)
        await self._master.ask("move_keys", shown={state: {minion_id: key}}, state=f"{verb}ed", preserve=False)

    async def _reaches(self, client: str, call: Call, minions: Sequence[str]) -> bool:
        if None in (allowed := self._targets(client, call)):
            return True
        return {name for each in filter(None, allowed) for name in await self._resolve(each)}.issuperset(minions)

    async def _learn_secrets(self, *typed: Data, minions: Sequence[str] = ()) -> None:
        """The audit record must not have them, and only the master knows the pillar's."""
        self._secrets.add(await self._master.ask("secrets_in", data=portable(typed), minions=list(minions)))

    def _targets(self, client: str, call: Call) -> set[Target | None]:
        return {rule.target for rule in self.grant.rules if rule.allows(client.partition("_")[0], call)}

    def _refuse(self, reason: str, client: str, calls: Sequence[Call], **details: object) -> NoReturn:
        self._note("refused", client, calls, **details)
        raise Refusal(401, reason, hint="external_auth has the rules")  # Salt's status, which its clients know

    def _note(self, action: str, client: str, calls: Sequence[Call], **details: object) -> None:
        told = [{"fun": function, "arg": list(arg), "kwarg": dict(kwarg)} for function, arg, kwarg in calls]
        details = self._secrets.hide_within({"client": client, "calls": told, **details})
        self._audit.note(action, self.user, self.address, **details)

    async def _resolve(self, target: Target, subset: int = 0) -> list[str]:
        expression, kind, delimiter = target
        return await self._master.ask("resolve", target=expression, kind=kind, delimiter=delimiter, subset=subset)
