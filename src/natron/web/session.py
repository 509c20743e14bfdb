"""Make the calls of a logged-in user. The master checks each against their rules, and records it."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any

from natron.errors import Error
from natron.fleet.access.user import User
from natron.fleet.rules import Call, Target
from natron.host.link import RunnerReply
from natron.remote import portable
from natron.report import is_state_function
from natron.util.data import Data
from natron.web.link import Link
from natron.web.settings import Settings

_WATCHABLE = 200  # minions; the states of more are not reported one by one


@dataclass
class Session:
    user: User
    _settings: Settings
    _master: Link

    def may(self, client: str, call: Call) -> bool:
        """For a `local` client, this says only that there are minions on which the call is allowed."""
        return client in self._settings.clients and self.user.may(client.partition("_")[0], call)

    async def may_run(self, call: Call, target: Target) -> bool:
        """Tell whether a job could be started, with nothing recorded."""
        if not self.may("local_async", call):
            return False
        if all(None in targets for targets in self.user.targets("local", call)):
            return True
        minions = await self._master.ask("resolve", target=target.expression, kind=target.kind)
        return bool(await self.request("reaches", {"call": call, "minions": minions}))

    def require_enabled(self, client: str) -> None:
        if client not in self._settings.clients:
            raise Error(f"the client {client} is not enabled", hint="add it to netapi_enable_clients")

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
        """Store a job, and return its ID and its minions."""
        self.require_enabled(client)
        aimed = {"tgt": target.expression, "tgt_type": target.kind}
        asked = {"family": "local", "calls": calls, "aimed": aimed}
        await self.request("permit", {**asked, "minions": []}, client)  # first, as a target can tell about pillars
        if (minions := await self._resolve(target, calls[0])) and subset:
            await self.request("permit", {**asked, "minions": minions}, client)
            minions = await self._resolve(Target(",".join(minions), "list"), calls[0], subset)
        if not minions:
            return "", []
        job = {
            "minions": minions,
            "calls": calls,
            "progress": len(minions) <= _WATCHABLE and any(is_state_function(call.function) for call in calls),
            "returners": returners,
            "extras": {**aimed, **({"metadata": metadata} if metadata else {})},
        }
        return await self.request("submit", job, client), minions

    async def call(self, client: str, call: Call) -> RunnerReply:
        """Call a runner or a wheel function."""
        self.require_enabled(client)
        fields = {**call._asdict(), "detached": client.endswith("_async")}
        reply: RunnerReply = await self.request("wheel" if client.startswith("wheel") else "run", fields, client)
        return reply

    async def value(self, client: str, call: Call) -> Data:
        if not (ended := await self.call(client, call))["success"]:
            raise Error(str(ended["return"]).removeprefix("error: "))
        return ended["return"]

    async def ask(self, client: str, like: Call, kind: str, /, **fields: str | int) -> dict[str, Data]:
        """Read from the master what the call `like` would tell, in a form that is quicker to show."""
        self.require_enabled(client)
        return dict(await self._master.ask("show_to", **self._envelope(kind, fields, client), like=portable(like)))

    async def move_key(self, verb: str, minion_id: str, state: str, key: str) -> None:
        """Accept or reject a key, and only if it is still the one that the user saw."""
        self.require_enabled("wheel")
        await self.request("move_keys", {"shown": {state: {minion_id: key}}, "state": f"{verb}ed", "preserve": False})

    async def request(self, kind: str, fields: dict[str, Any], client: str = "") -> Any:
        return await self._master.ask("as_user", **self._envelope(kind, fields, client))

    def stream(self, kind: str, fields: dict[str, Any]) -> AsyncGenerator[Any]:
        return self._master.stream("as_user", **self._envelope(kind, fields))

    def replies(self, kind: str, fields: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        return self._master.replies("as_user", self._envelope(kind, fields))

    def _envelope(self, kind: str, fields: dict[str, Any], client: str = "") -> dict[str, Data]:
        return dict(portable({"user": self.user.portable(), "client": client, "what": kind, "asked": fields}))

    async def _resolve(self, target: Target, call: Call, subset: int = 0) -> list[str]:
        asked = {"target": target.expression, "kind": target.kind, "delimiter": target.delimiter, "subset": subset}
        return list(await self._master.ask("show_to", **self._envelope("resolve", asked, "local"), like=portable(call)))
