"""Keep a minion's one connection: make it, watch it, and make it again after a random delay."""

from __future__ import annotations

import asyncio
import os
import random
import socket
import sys
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any, cast

from natron.config.minion import MinionOptions
from natron.errors import Error
from natron.fleet import tokens, wire
from natron.fleet.bus import Connection, Down, Refused, Untrusted, addresses, trust
from natron.fleet.daemon import log, spawn, wait
from natron.fleet.keys import Channel, Keypair, PublicKey
from natron.fleet.minion.enrolment import Enrolment, KnownMaster
from natron.host.link import Briefing, Hello
from natron.util.data import Data

ASK_S = 180  # longer than a pillar may take
_HELLO_S = 3600  # how often the clock is compared and the token looked at
_MAX_DELAY_S = 30
_BRIEFING_S = 10
_UPLOAD_AGAIN_S = 600
_CLOCK_SLACK_S = 2
_ALIVE_S = 15  # the least time between two answers to probes


class UplinkHandler:
    """What the daemon does with the messages that are not replies."""

    def is_on_standby(self) -> bool:
        return False

    async def connected(self) -> None: ...

    async def take_job(self, job: wire.Job) -> None: ...

    async def stored(self, jid: str) -> None: ...


class Uplink:
    def __init__(
        self,
        configured: Mapping[str, Data],
        folder: str | None,
        handler: UplinkHandler | None = None,
        keys: Keypair | None = None,
    ) -> None:
        """Without a `handler` it takes no jobs, and the master does not count the minion as connected."""
        options = MinionOptions(configured)
        minion_id = checked_id(options.id)
        self._servers = addresses(options.master, options.publish_port)
        self._keys = keys or Keypair.at(os.path.join(folder or "", "minion"))
        self._nkey = tokens.nkey(tokens.USER, self._keys.public.signing)
        self._enrolment = Enrolment(minion_id, self._keys, self._servers, folder, options.master_finger)
        self._handler = handler
        self._heartbeat = float(options.heartbeat_interval)
        self._link: tuple[Connection, Channel, PublicKey] | None = None
        self._replies: dict[str, asyncio.Future[wire.Reply]] = {}
        self._clock: tuple[float, float] | None = None  # the master's time and ours, at the last hello
        self._greeting: asyncio.Task[None] | None = None  # one out of turn
        self._uploaded: dict[str, tuple[bytes, float]] = {}  # by job ID: what stands for its return, and until when
        self._daemon = wire.new_token() if handler else ""  # tells this daemon from one on a clone of its machine
        begun = time.strftime("%Y-%m-%d %H:%M:%S %Z")  # a clone has the same host name
        self._machine = f"{socket.gethostname()[:150]} (process {os.getpid()}, begun {begun})"
        self._stagger = 1.0
        self._probed = asyncio.Event()
        self.briefing: Briefing = {"custom": [], "options": {}}
        self.trouble = "the master has not answered yet"
        self.up = asyncio.Event()

    def now(self) -> float:
        """Return the master's time. It counts on through a suspend, so a job cannot start late that way."""
        return self._clock[0] + _uptime() - self._clock[1] if self._clock else 0

    async def keep(self) -> None:
        failures = 0
        while True:
            try:
                await self._hold(await self._enrolment.admitted())
                failures, trouble = 0, "lost the connection to the broker"
            except Refused as error:
                self._enrolment.forget_token()
                failures, trouble = failures + 1, error.message
            except Untrusted as error:
                failures, trouble = failures + 4, f"{error.message}; {self._enrolment.if_replaced()}"
            except Error as error:
                failures, trouble = failures + (1 if isinstance(error, Down) else 4), error.message
            if trouble != self.trouble and self._handler:
                log.warning("%s", trouble)
            self.trouble = trouble
            # Quick while a restart is the likely cause, and never all minions at once.
            await asyncio.sleep(random.uniform(0, max(self._stagger, min(_MAX_DELAY_S, failures / 4))))

    async def ask(self, kind: str, fields: dict[str, Data], seconds: float = ASK_S) -> Any:
        """Return a master's answer.

        The request is repeated after a silence, under one ID, by which a master knows it again. A caller that may
        itself ask again gives that ID, as the field `request`.
        """
        reply = await self._exchange(kind, fields, seconds)
        if reply.error == wire.OUT_OF_TIME:
            await self._greet_again()
            reply = await self._exchange(kind, fields, seconds)
        if reply.error is not None:
            raise Error(reply.error, hint=reply.hint)
        return reply.value

    async def _exchange(self, kind: str, fields: dict[str, Data], seconds: float) -> wire.Reply:
        deadline, pause = time.monotonic() + seconds, 20.0 if kind == "sync" else 1.0
        request_id = fields.get("request") or wire.new_token()
        answered: asyncio.Future[wire.Reply] = asyncio.get_running_loop().create_future()
        self._replies[request_id] = answered
        try:
            while not answered.done():
                left = deadline - time.monotonic()
                if left <= 0 or not (kind == "hello" or await wait(self.up, left)):
                    raise Down("the master does not answer" if self.up.is_set() else f"no master: {self.trouble}")
                link = self._link
                with suppress(Down):
                    await self.send("request", wire.Request(request_id, kind, fields, self.now()))
                resend_at = time.monotonic() + min(pause, left)
                while not answered.done() and self._link is link and time.monotonic() < resend_at:
                    await asyncio.wait([answered], timeout=0.5)
                pause = min(2 * pause, 60 if kind == "sync" else 4)
        finally:
            self._replies.pop(request_id, None)
        return answered.result()

    async def hello(self, seconds: float) -> Hello:
        if not await wait(self.up, seconds):
            raise Down(f"no master: {self.trouble}", hint="pass --local to use this machine's own tree")
        return cast("Hello", await self.ask("hello", {"protocol": wire.PROTOCOL}, seconds))

    async def tell_standby(self) -> None:
        """A hello says it. One that is under way may still say the opposite."""
        if self._greeting:
            await asyncio.shield(self._greeting)
        await self._greet_again()

    async def brief(self) -> Briefing:
        """Return a briefing for work that no master has sent, and that should not wait for one."""
        with suppress(Down):
            if self.up.is_set():
                self.briefing = (await self.hello(_BRIEFING_S))["briefing"]
                return self.briefing
        return {**self.briefing, "offline": True}

    async def send(self, kind: str, value: object) -> None:
        if not self._link:
            raise Down(self.trouble)
        connection, channel, _ = self._link
        subject = f"up.{self._nkey}.{kind}"
        await connection.publish(subject, channel.up.close(subject, await self._packed(value)))

    async def _packed(self, value: object) -> bytes:
        """A large return is sent again while the master is still storing it, and need not be uploaded again."""
        if not isinstance(value, wire.Return):
            return await wire.pack(value, self._upload)
        packed, until = self._uploaded.get(value.jid, (b"", 0.0))
        if time.monotonic() >= until and wire.is_large(packed := await wire.pack(value, self._upload)):
            self._uploaded[value.jid] = packed, time.monotonic() + _UPLOAD_AGAIN_S
        return packed

    async def _hold(self, master: KnownMaster) -> None:
        key = PublicKey.read(master.key)
        connection = await Connection.open(self._servers, trust(master.authority), master.token, self._keys.signer)
        self._link = connection, self._keys.channel(key), key
        holding, answering = spawn(connection.hold(self._heartbeat)), spawn(self._answer_probes())
        try:
            for kind in ("reply", "job", "stored", "probe", self._daemon) if self._handler else ("reply",):
                await connection.listen(f"to.{self._nkey}.{kind}", self._take)
            await self._greet(master, connection, first=True)
            self.up.set()
            if self._handler:
                log.info("connected to the master")
                self.trouble = "the master does not answer"
                await self._handler.connected()
            while not await wait(connection.lost, _HELLO_S):
                await self._greet(master, connection, first=False)
        finally:
            self.up.clear()
            self._link = None
            self._uploaded.clear()  # the store may have lost them
            holding.cancel()
            answering.cancel()
            connection.close()

    async def _answer_probes(self) -> None:
        while await self._probed.wait():
            self._probed.clear()
            with suppress(Down):
                await self.send("alive", None)
            await asyncio.sleep(_ALIVE_S)

    def _greet_again(self) -> Awaitable[object]:
        """Have the master's time, and its word that this daemon is the minion, before any further job is taken."""

        async def greet(master: KnownMaster, connection: Connection) -> None:
            try:
                await self._greet(master, connection, first=False)
            except Error:
                connection.close()  # and so `keep` learns why

        if self._link and self._enrolment.master and (not self._greeting or self._greeting.done()):
            self._greeting = spawn(greet(self._enrolment.master, self._link[0]))
        return asyncio.shield(self._greeting) if self._greeting else asyncio.sleep(0)

    async def _greet(self, master: KnownMaster, connection: Connection, *, first: bool) -> None:
        fields = {"protocol": wire.PROTOCOL, "resident": first and bool(self._handler), "daemon": self._daemon}
        fields.update(machine=self._machine, again=not first)
        fields.update(standby=bool(self._handler and self._handler.is_on_standby()))
        greeting, lost = asyncio.ensure_future(self.ask("hello", fields, 30)), spawn(connection.lost.wait())
        try:
            await asyncio.wait([greeting, lost], return_when=asyncio.FIRST_COMPLETED)
            if not greeting.done():
                raise Down("lost the connection to the broker")
            if isinstance(greeting.exception(), Down):
                raise Refused("no master answers this minion")  # perhaps none knows its key any more
            hello: Hello = greeting.result()
        finally:
            greeting.cancel()
            lost.cancel()
        self._clock, self._stagger, self.briefing = (hello["time"], _uptime()), hello["stagger"], hello["briefing"]
        claims = tokens.claims_of(master.token)
        if self.now() > (claims["iat"] + claims["exp"]) / 2:
            self._enrolment.remember(master._replace(token=hello["token"]))

    async def _take(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        kind = subject.rpartition(".")[2]
        take = {"reply": self._replied, "job": self._job_arrived, "stored": self._stored}.get(kind)
        if kind == self._daemon:  # the master asks whether this daemon is still there
            self._greet_again()
        elif kind == "probe":
            self._probed.set()
        elif take and self._link:
            _, channel, key = self._link
            spawn(take(channel.down.open(subject, data), key))

    async def _replied(self, packed: bytes, key: PublicKey) -> None:
        reply = await wire.unpack(packed, wire.Reply, self._download)
        if (answered := self._replies.get(reply.id)) and not answered.done():
            answered.set_result(reply)

    async def _job_arrived(self, packed: bytes, key: PublicKey) -> None:
        link = self._link
        if link and self._handler and (self.up.is_set() or await wait(self.up, 30)):  # then the master's time is known
            order = await wire.unpack(packed, wire.Order, self._download)
            key.verify("job", order.job, order.signature)
            job = wire.decode(order.job, wire.Job)
            if not job.sent - _CLOCK_SLACK_S <= self.now() <= job.start_by:  # the master's clock may have been set
                await self._greet_again()
            elif self._greeting:
                await asyncio.shield(self._greeting)
            if not link[0].lost.is_set():
                await self._handler.take_job(job)

    async def _stored(self, packed: bytes, key: PublicKey) -> None:
        if self._handler:
            self._uploaded.pop(jid := await wire.unpack(packed, wire.Jid, self._download), None)
            await self._handler.stored(jid)

    async def _upload(self, name: str, index: int, data: bytes) -> None:
        await self.ask("upload", {"name": name, "index": index, "data": data})

    async def _download(self, name: str, index: int) -> bytes:
        return bytes(await self.ask("download", {"name": name, "index": index}))


class NoMaster:
    """Stands in for the uplink of a minion that has only its own tree. What it is told goes nowhere."""

    def __init__(self, handler: UplinkHandler) -> None:
        self._handler = handler
        self.briefing: Briefing = {}
        self.up = asyncio.Event()

    def now(self) -> float:
        return time.time()

    async def keep(self) -> None:
        self.up.set()
        await self._handler.connected()

    async def ask(self, kind: str, fields: dict[str, Data], seconds: float = 0) -> None: ...

    async def hello(self, seconds: float) -> Hello | None: ...

    async def tell_standby(self) -> None: ...

    async def brief(self) -> Briefing | None: ...

    async def send(self, kind: str, value: object) -> None:
        if isinstance(value, wire.Return):
            await self._handler.stored(value.jid)


AnyUplink = Uplink | NoMaster


def checked_id(name: str) -> str:
    try:
        return wire.convert(name, wire.MinionId)
    except Error:
        raise Error(f"{name!r} cannot be a minion's ID", hint="use letters, digits and . - _ : @ + =") from None


def _uptime() -> float:
    if sys.platform == "win32":  # where this clock counts on through a suspend
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
