"""RabbitMQ 3.8 and later, through its own commands. Passwords reach them on standard input."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from natron.drivers.prerequisites import Ready, installed
from natron.drivers.words import long_options
from natron.errors import Error
from natron.host import Host
from natron.host.process import Completed
from natron.plan import Missing
from natron.util.data import Data

RIGHTS = ("configure", "write", "read")
UPSTREAM = "federation-upstream"
_REFUSED = 65  # the exit status for a wrong password


class Broker:
    def __init__(self, host: Host, runas: str | None) -> None:
        self._host, self._runas = host, runas

    def _run(self, program: str, words: list[str], *, stdin: str | None, harmless: bool, check: bool) -> Completed:
        return self._host.run(
            [program, "--quiet", *words],
            stdin=stdin,
            user=self._runas,
            cwd="/",
            env={"LC_ALL": "C.UTF-8"},  # or Erlang garbles names
            harmless=harmless,
            check=check,
            label=f"{program} {words[0]}",
        )

    def do(self, command: str, *operands: str, stdin: str | None = None, **options: Data) -> str:
        return self._run(
            "rabbitmqctl", _words(command, operands, options), stdin=stdin, harmless=False, check=True
        ).stdout

    def ask(self, command: str, *operands: str, **options: Data) -> Data:
        words = _words(command, operands, {**options, "formatter": "json"})
        text = self._run("rabbitmqctl", words, stdin=None, harmless=True, check=True).stdout
        try:
            return json.loads(text or "[]")
        except ValueError:
            raise Error(
                f"rabbitmqctl {command} did not answer in JSON", hint="RabbitMQ 3.8 or later is needed"
            ) from None

    def reached(self) -> Ready:
        if not (yield from installed(self._host, "rabbitmqctl")):
            return False
        answering = self._host.fact(_answering)
        if self._runas not in answering:
            # A service that has just been started may still be booting.
            done = self._run("rabbitmqctl", ["await_startup", "--timeout=60"], stdin=None, harmless=True, check=False)
            if done.retcode:
                said = done.stderr.strip().partition("\n")[0]
                yield Missing("a running RabbitMQ", hint=f"require its service; rabbitmqctl says: {said}")
                return False
            answering.add(self._runas)
        return True

    def users(self) -> dict[str, list[str]]:
        return {row["user"]: row["tags"] for row in self.ask("list_users")}

    def vhosts(self) -> list[str]:
        return [row["name"] for row in self.ask("list_vhosts")]

    def permissions(self, user: str) -> dict[str, dict[str, str]]:
        return {row.pop("vhost"): row for row in self.ask("list_user_permissions", user)}

    def policies(self, vhost: str) -> dict[str, dict[str, Data]]:
        return {
            row["name"]: policy(row["pattern"], row["definition"], row["priority"], row["apply-to"])
            for row in self.ask("list_policies", vhost=vhost)
        }

    def upstreams(self) -> dict[str, dict[str, Data]]:
        rows = self.ask("list_parameters")
        found = {row["name"]: _decoded(row["value"]) for row in rows if row["component"] == UPSTREAM}
        self._host.secrets.learn(found)
        return found

    def nodes(self) -> list[str]:
        status = self.ask("cluster_status")
        return [*status["disk_nodes"], *status.get("ram_nodes", ())]

    def add_user(self, name: str, password: str | None) -> None:
        import secrets

        self.do("add_user", name, stdin=self._line(password or secrets.token_hex()))
        if not password:
            self.do("clear_password", name)

    def set_password(self, name: str, password: str | None) -> None:
        self.do("change_password", name, stdin=self._line(password)) if password else self.do("clear_password", name)

    def accepts(self, name: str, password: str) -> bool:
        words = _words("authenticate_user", (name,), {})
        done = self._run("rabbitmqctl", words, stdin=self._line(password), harmless=True, check=False)
        if done.retcode not in (0, _REFUSED):
            raise Error(f"rabbitmqctl authenticate_user exited with {done.retcode}: {done.stderr.strip()}")
        return not done.retcode

    def _line(self, password: str) -> str:
        self._host.secrets.add(password)
        if password != password.strip() or "\n" in password:
            raise Error("rabbitmqctl cannot be given a password with a line break, or a space at either end")
        return f"{password}\n"

    def set_policy(self, vhost: str, name: str, wanted: Mapping[str, Data]) -> None:
        options = {"vhost": vhost, "priority": wanted["priority"], "apply_to": wanted["apply_to"]}
        self.do("set_policy", name, wanted["pattern"], json.dumps(wanted["definition"]), **options)

    def set_upstream(self, name: str, value: Mapping[str, Data]) -> None:
        """`set_parameter` would show the URI's password to every user of the machine."""
        from natron.drivers.services import wait_until

        self._host.secrets.learn(dict(value))
        parameter = {"component": UPSTREAM, "vhost": "/", "name": name, "value": value}
        self.do("import_definitions", stdin=json.dumps({"parameters": [parameter]}))
        if not wait_until(lambda: self.upstreams().get(name) == value, 10):
            raise Error(f"RabbitMQ did not take the upstream {name}", hint="its log says why")

    def join(self, node: str, *, ram: bool, force: bool) -> None:
        if not force:
            self.refuse_to_lose_queues()
        self.do("stop_app")
        try:
            self.do("join_cluster", node, ram=ram)
        finally:
            self.do("start_app")

    def refuse_to_lose_queues(self) -> None:
        if held := [row["name"] for vhost in self.vhosts() for row in self.ask("list_queues", vhost=vhost)]:
            message = f"a node that joins a cluster loses its data, and this one has the queue {held[0]}"
            raise Error(message, hint="`force: true` accepts that")

    def plugins(self, *, enabled: bool) -> list[str]:
        words = ["list", "--minimal", *["--implicitly-enabled"] * enabled]
        return self._run("rabbitmq-plugins", words, stdin=None, harmless=True, check=True).stdout.split()

    def switch_plugin(self, name: str, on: bool) -> str:
        words = _words("enable" if on else "disable", (name,), {})
        return self._run("rabbitmq-plugins", words, stdin=None, harmless=False, check=True).stdout


class Upstream(NamedTuple):
    """A broker to federate with.

    uri: Its address, or several with spaces between them.
    prefetch_count, reconnect_delay, ack_mode, trust_user_id, exchange, max_hops: As RabbitMQ's manual has them.
    expires, message_ttl, ha_policy, queue: Likewise.
    """

    uri: list[str]
    prefetch_count: int | None = None
    reconnect_delay: int | None = None
    ack_mode: str | None = None
    trust_user_id: bool | None = None
    exchange: str | None = None
    max_hops: int | None = None
    expires: int | None = None
    message_ttl: int | None = None
    ha_policy: str | None = None
    queue: str | None = None

    def value(self) -> dict[str, Data]:
        uris = " ".join(self.uri).split()
        given = {key.replace("_", "-"): value for key, value in self._asdict().items() if value is not None}
        return {**given, "uri": uris[0] if len(uris) == 1 else uris}


def policy(pattern: str, definition: Data, priority: int | None, apply_to: str | None) -> dict[str, Data]:
    return {
        "pattern": pattern,
        "definition": _decoded(definition),
        "priority": priority or 0,
        "apply_to": apply_to or "all",
    }


def _decoded(value: Data) -> dict[str, Data]:
    try:
        found = json.loads(value) if isinstance(value, str) else value
    except ValueError as error:
        raise Error(f"the definition is not JSON: {error}") from None
    if not isinstance(found, dict):
        raise Error("the definition is not a mapping")
    return found


def _words(command: str, operands: Sequence[str], options: Mapping[str, Data]) -> list[str]:
    return [command, *long_options(options), *(["--", *operands] if operands else [])]


def _answering(host: Host) -> set[str | None]:
    """The accounts that have reached the broker since the last change. Each question takes about a second."""
    return set()
