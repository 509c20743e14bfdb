"""Start jobs and runners and send events for the master's own host, as orchestrations and reactions ask."""

from __future__ import annotations

import hashlib
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from natron.arguments.command_line import batch_size
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import client
from natron.fleet.client import MasterSocket, Once, PaceFields
from natron.host.link import JobReply, RunnerReply
from natron.host.secrets import Secrets
from natron.remote import portable
from natron.util.data import Data
from natron.util.ipc import Gone

Perform = Callable[["MasterLink", Sequence[Data], bool], RunnerReply]  # runs a tree runner in this process
_KINDS = ("job", "run", "step", "wheel", "event", "fire", "await_events", "mine_get")


class MasterLink:
    def __init__(
        self,
        options: MasterOptions,
        user: str,
        perform: Perform,
        chain: Sequence[str] = (),
        jid: str = "",
        *,
        master: MasterSocket | None = None,
    ) -> None:
        """`jid` is that of the runner which uses the link. The usual `master` is waited for if it restarts."""
        self.options, self.user, self.chain, self.jid = MasterOptions(options), user, tuple(chain), jid
        self._perform = perform
        self.secrets = Secrets(self.options.get("__secrets__", ()))  # those of the host that uses the link
        self._master: MasterSocket = master or client.RetryingClient(client.master_folder(options), self.chain)
        self.once = ""  # names the work, if it may be done again after a master's death; what it starts, starts once
        self._started: Counter[str] = Counter()
        self._heard: int | None = None  # the place in the history from which `await_events` listens

    def ask(self, kind: str, /, **fields: object) -> Any:
        if kind not in _KINDS:
            raise Error("only a minion can do this, and here is the master")
        return getattr(self, kind)(**fields)

    def job(
        self,
        target: Data,
        call: Sequence[Data],
        kind: str = "glob",
        *,
        subset: int | None = None,
        batch: str | None = None,
        batch_wait: float = 0,
        timeout: float | None = None,
        failhard: bool = False,
        returners: Sequence[str] = (),
        ret_config: str | None = None,
        ret_kwargs: Data = None,
        metadata: Data = None,
        ssh: Mapping[str, str | None] | None = None,
        detached: bool = False,
    ) -> JobReply:
        if (subset or 0) < 0 or (timeout or 0) < 0:
            raise Error("subset and timeout cannot be negative")
        if isinstance(target, list):
            separator, kind = (" ", kind) if kind == "compound" else (",", "list")
            target = separator.join(map(str, target))
        if ssh is not None:
            from natron.fleet.automation.over_ssh import job

            if returners or detached:
                raise Error("a job over SSH has no returners, and is always waited for")
            return job(self.options, str(target), kind, call, ssh, subset, batch, batch_wait, failhard)
        self._heard = self._master.ask("position")
        minions = self._master.ask("resolve", target=str(target), kind=kind, subset=subset or 0)
        if not minions:
            return {"jid": None, "hosts": {}}
        pace: PaceFields = {"batch": batch_size(batch, len(minions)), "batch_wait": batch_wait, "failhard": failhard}
        pace["timeout"] = timeout or self.options.timeout
        extras = {"user": self.user, "tgt": target, "tgt_type": kind, **self._origin()}
        extras.update({"metadata": metadata} if metadata else {}, **client.returner_settings(ret_config, ret_kwargs))
        fields = portable({"calls": [call], "returners": returners, "extras": extras})
        once = self._once("job", call[0]) if detached else Once()
        jid = self._master.ask("submit", minions=minions, secrets=self._secrets_in(call), **fields, **once)
        if detached:
            self._master.ask("deliver", jid=jid, minions=minions, attended=False, resumed=bool(once), **pace)
            return {"jid": jid, "hosts": {}}
        events = client.events(self._master, jid, minions, **pace)
        return {"jid": jid, "hosts": client.endings(events)}

    def run(self, call: Sequence[Data], detached: bool = False, live: bool = False) -> RunnerReply:
        """Return what the master's `run` does. A tree runner is run here; if `live`, under a progress bar."""
        reply = self._call("run", call, detached=detached, here=True, **self._once("run", call[0]) if detached else {})
        if "return" in reply or detached:
            return reply
        its_own = MasterLink(self.options, self.user, self._perform, self.chain, reply["jid"])
        its_own.secrets = self.secrets
        return self._perform(its_own, call, live)

    def step(self, call: Sequence[Data]) -> RunnerReply:
        """Call a runner for an orchestration. A rollout is waited for, since later steps count on it."""
        reply, (function, _, keywords) = self.run(call), call
        if reply["retcode"] or function not in ("rollout.start", "rollout.resume"):
            return reply
        rollout_id = reply["return"] if function == "rollout.start" else reply["return"]["id"]
        (status,) = deque(self._master.stream("watch_rollout", rollout_id=rollout_id), maxlen=1)
        asked_for = {"done": True, "proposed": keywords.get("propose"), "paused": keywords.get("pause_after")}
        return {
            **reply,
            "return": status,
            "retcode": int(not asked_for.get(status["phase"]) or bool(status["problems"])),
        }

    def wheel(self, call: Sequence[Data], detached: bool = False, for_effect: bool = False) -> RunnerReply:
        """`for_effect`: the caller needs only to know whether it has failed."""
        once = self._once("wheel", call[0]) if detached or for_effect else Once()
        return self._call("wheel", call, detached=detached, **once)

    def own_release(self) -> dict[str, Data]:
        """Return the options that pin the master's own tree and pillar, if releases are pinned."""
        return self._master.ask("own_release")

    def done(self, value: Data, retcode: int, raised: bool) -> RunnerReply:
        return self._master.ask("errand_done", jid=self.jid, value=portable(value), retcode=retcode, raised=raised)

    def fire(self, tag: str, data: Data) -> None:
        self._master.ask("fire", tag=str(tag), data=portable(data), **self._once("fire", ""))

    def event(self, tag: str, data: Data, beside: Mapping[str, Data] = {}) -> None:
        """Send what `event.send` would on a minion."""
        self.fire(tag, {**beside, "id": client.master_id(self.options), "tag": tag, "data": data})

    def await_events(self, tagmatch: str, seconds: float) -> Iterator[tuple[str, dict[str, Data]]]:
        """Yield events for so long, from the last job on: what that has caused may be over before anyone listens."""
        deadline = time.monotonic() + seconds
        after = self._heard = self._master.ask("position") if self._heard is None else self._heard
        while (left := deadline - time.monotonic()) > 0:
            with suppress(Gone):
                for tag, data, place in self._master.stream("events", tagmatch=tagmatch, after=after, seconds=left):
                    after = self._heard = place
                    yield tag, data

    def mine_get(self, target: str, kind: str, functions: list[str]) -> Data:
        reply = self.run(("mine.get", [target, functions, kind], {}))
        if reply["retcode"]:
            raise Error(reply["return"])
        return reply["return"]

    def _call(self, family: Literal["run", "wheel"], call: Sequence[Data], **manner: object) -> RunnerReply:
        fields = dict(zip(("function", "positionals", "keywords"), portable(call)))
        fields.update(user=self.user, secrets=self._secrets_in(call), **self._origin())
        answer, jid = self._master.stream(family, **fields, **manner), ""
        try:
            while True:
                if isinstance(item := next(answer), dict):  # the master runs a tree runner for us
                    jid = item["jid"]
                else:
                    print(item, flush=True)
        except StopIteration as end:
            return dict(end.value)
        except KeyboardInterrupt:
            if jid:
                self._master.ask("interrupt", jid=jid)
            raise
        except Gone as error:
            if not jid:
                raise
            hint = f"before you repeat it, see `natron run jobs.lookup_jid {jid}`"
            raise Error(f"{error.message}, but {call[0]} may go on", hint=hint) from None

    def _once(self, kind: str, function: str) -> Once:
        """Name a start by its turn, since a second rendering may give it other arguments, such as the time."""
        self._started[name := f"{self.once} {kind} {function}"] += 1
        digest = hashlib.sha256(ascii((name, self._started[name])).encode()).hexdigest()
        return {"once": digest} if self.once else {}

    def _secrets_in(self, call: Sequence[Data]) -> list[str]:
        """Once it is part of a command, nothing but this tells the master and the minions that a value is secret."""
        text = repr(call[1:])
        return [value for value in self.secrets.values() if value in text]

    def _origin(self) -> dict[str, str]:
        return {"orchestration_jid": self.jid} if self.jid else {}
