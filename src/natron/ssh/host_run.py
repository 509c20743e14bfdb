"""Run one job on one host."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from shlex import join, quote
from typing import NamedTuple, cast

from natron.errors import Error, as_error
from natron.host.link import JobEvent
from natron.remote import portable
from natron.runtime.job import Return
from natron.saltyaml import read_text
from natron.ssh import frames
from natron.ssh.client import Client, Ended, Session
from natron.ssh.login import Login, NoPython, cause
from natron.ssh.serving import Server, field
from natron.ssh.target import Target
from natron.util.data import Data, merge

_SSH_FAILED = 255
_CLOSE_S = 5
_DEPLOYING = threading.Lock()


class Job(NamedTuple):
    calls: Sequence[Sequence[Data]] = ()  # each a function with its positional and keyword arguments
    raw: str | None = None  # a shell command, in their place
    options: Mapping[str, Data] = {}  # for every host, below its own minion_opts
    progress: bool = False
    key_deploy: bool = False
    pre_flight: bool = False  # even on a host that has the payload
    fresh: bool = False  # send the payload even so
    wipe: bool = False
    random_folder: bool = False


class _Unprepared(Error):
    """The host has no payload yet, and its pre-flight script has not run."""


class HostRun:
    def __init__(
        self, target: Target, job: Job, client: Client, server: Server, emit: Callable[[JobEvent], None]
    ) -> None:
        """`emit` is told of each `log` text and finished `state`."""
        self._target, self._job, self._client, self._server, self._emit = target, job, client, server, emit
        self._session: Session | None = None
        self._stopped = False

    def run(self) -> list[Return]:
        """Return what each call did. An Error means that the host did not return."""
        if self._target.problem:
            raise Error(self._target.problem)
        if self._job.key_deploy:
            self._deploy_key()
        if self._job.raw is not None:
            done = self._shell(self._job.raw, self._target)
            return [Return(done, done["retcode"])]
        if self._target.ssh_pre_flight:
            if not self._job.pre_flight:
                with suppress(NoPython, _Unprepared):
                    return self._call(prepared=False)
            self._pre_flight(self._target.ssh_pre_flight)
        return self._call(prepared=True)

    def stop(self) -> None:
        self._stopped = True
        if self._session:
            self._session.stop()

    def _call(self, *, prepared: bool) -> list[Return]:
        job, login = self._job, Login(self._target)
        with self._open(self._target, login.python(), login, meanwhile=self._server.prepare) as session:
            arguments = (self._server.payload.digest, self._target.thin_dir, job.fresh, job.wipe, job.random_folder)
            session.send(frames.sized(f"{_bootstrap()}\nmain{arguments!r}".encode()))
            try:
                returns = self._converse(session, prepared=prepared)
            except Ended:
                session.finish()
                said = session.err.decode(errors="replace").strip().rpartition("\n")[2][:300]
                raise Error("The session ended before the job had returned", hint=said or None) from None
            session.close(_CLOSE_S)
            return returns

    def _converse(self, session: Session, *, prepared: bool) -> list[Return]:
        while True:
            message = frames.unpack(session.read)
            if not isinstance(message, list) or [type(part) for part in message] != [str, dict]:
                raise Error("the host sent a malformed message")
            kind, fields = message
            if kind == "return":
                return self._returns(field(fields, "returns", list))
            if kind == "failed":
                raise Error(field(fields, "reason", str)[:1000])
            if kind == "log":
                self._log(field(fields, "text", str))
            elif kind == "state":
                kinds = {"state": str, "done": int, "total": int, "changed": bool}
                finished = {name: field(fields, name, each) for name, each in kinds.items()}
                finished["result"] = None if fields.get("result") is None else bool(fields["result"])
                self._emit(cast("JobEvent", finished))
            elif kind == "payload" and not prepared:
                raise _Unprepared("")
            elif kind == "payload":
                session.send(frames.sized(self._server.payload.archive()))
            else:
                session.send(self._answer(kind, fields))

    def _answer(self, kind: str, fields: Mapping[str, object]) -> bytes:
        handlers: dict[str, Callable[[], object]] = {
            "job": self._describe_job,
            "sync": lambda: self._server.sync(self._target.id, fields, self._log),
            "files": lambda: self._server.files(fields),
            "extension": lambda: self._server.extension(field(fields, "name", str)),
        }
        try:
            if kind not in handlers:
                raise Error(f"the request {kind!r:.40} needs a master, and this run is over SSH")
            return frames.pack({"done": handlers[kind]()})
        except Exception as exception:
            error = as_error(exception)
            return frames.pack({"error": error.message, "hint": error.hint})

    def _describe_job(self) -> object:
        target, job = self._target, self._job
        own = {key: value for key in ("grains", "mine_functions") if (value := getattr(target, key))}
        options = {**merge(merge(dict(job.options), dict(target.minion_opts)), own), "id": target.id}
        described = {"calls": job.calls, "options": options, "progress": job.progress}
        return portable({**described, "briefing": self._server.briefing()})

    def _returns(self, given: list[object]) -> list[Return]:
        pairs = [each for each in given if isinstance(each, list) and len(each) == 2 and isinstance(each[1], int)]
        if not len(pairs) == len(given) == len(self._job.calls):
            raise Error("the host sent a malformed return")
        return [Return(*pair) for pair in pairs]

    def _shell(self, script: str, target: Target, stdin: bytes = b"") -> dict[str, Data]:
        # A device may have no sh, so a command that needs nothing of ours goes as it is.
        login = Login(target) if target.sudo or target.set_path or target.cmd_umask or target.tty else None
        with self._open(target, login.shell(script) if login else script, login) as session:
            session.send(stdin)
            status = session.finish()
            if status == _SSH_FAILED and not login and (error := cause(session.err)):
                raise error
            out, err = (each.decode(errors="replace") for each in (session.out, session.err))
            return {"retcode": status, "stdout": out, "stderr": err}

    def _deploy_key(self) -> None:
        with _DEPLOYING:
            key = self._client.public_key(self._target)
        script = (
            "umask 077; mkdir -p ~/.ssh && cd ~/.ssh && touch authorized_keys && "
            f"{{ grep -qF -- {quote(' '.join(key.split()[1:2]))} authorized_keys || "
            f'{{ [ -z "$(tail -c 1 authorized_keys)" ] || echo; printf "%s\\n" {quote(key)}; }} >>authorized_keys; }}'
        )
        self._prepare("The key could not be deployed", f"sh -c {quote(script)}", self._target._replace(sudo=False))

    def _pre_flight(self, path: str) -> None:
        """The script may hold secrets, so it is not put on a command line."""
        script = read_text(path).replace("\r\n", "\n").encode(errors="surrogateescape")
        run = f'eval "$(dd bs=1 count={len(script)} 2>/dev/null)" </dev/null'
        command = join(["sh", "-c", run, "pre-flight", *self._target.ssh_pre_flight_args])
        self._prepare("The pre-flight script failed", command, self._target, script)

    def _prepare(self, failure: str, script: str, target: Target, stdin: bytes = b"") -> None:
        done = self._shell(script, target, stdin)
        if done["retcode"]:
            raise Error(f"{failure} with status {done['retcode']}", hint=done["stderr"].strip()[-300:] or None)

    @contextmanager
    def _open(
        self, target: Target, command: str, login: Login | None, meanwhile: Callable[[], object] = lambda: None
    ) -> Iterator[Session]:
        self._session = session = self._client.open(target, command, tty=target.tty)
        try:
            if self._stopped:
                raise Error("interrupted")
            meanwhile()
            if login and (noise := login.await_ready(session)):
                self._log(f"warning: the login script prints text, which was skipped: {noise}")
            yield session
        finally:
            session.close()

    def _log(self, text: str) -> None:
        self._emit({"log": [text]})


@cache
def _bootstrap() -> str:
    return read_text(os.path.join(os.path.dirname(__file__), "bootstrap.py"))
