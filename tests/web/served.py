"""`natron api` in front of a fleet of real processes. It adds users, so it belongs in a sandbox."""

import json
import ssl
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPSConnection

from exchanges import CLIENTS, credentials, send
from rig import Daemon, Rig, free_port, until


class Api(Daemon):
    """It has its own copy of the master's configuration, so that several can serve one fleet."""

    def __init__(self, rig, rules, http=(), **options):
        self.port = free_port()
        self.http = {"host": "127.0.0.1", "port": self.port, **dict(http)}
        own = {"rest_cherrypy": self.http, "external_auth": {"pam": rules}, "netapi_enable_clients": CLIENTS}
        super().__init__("master", rig.folder / f"api{self.port}", {**rig.master.options, **own, **options})
        self.role, self.state = "api", rig.master.state.with_name("api")
        self.url = f"{'http' if self.http.get('disable_ssl') else 'https'}://127.0.0.1:{self.port}"
        self._tokens = {}
        rig.daemons.append(self)

    def start(self):
        def answers():
            assert self.process.poll() is None, self.log()
            with suppress(OSError):
                return self.send("GET", self.http.get("root_prefix", "") + "/healthz").status == 200

        super().start()
        until(answers)
        return self

    def connect(self, source="127.0.0.1"):
        reach = {"host": "127.0.0.1", "port": self.port, "timeout": 120, "source_address": (source, 0)}
        if self.http.get("disable_ssl"):
            return HTTPConnection(**reach)
        return HTTPSConnection(**reach, context=ssl.create_default_context(cafile=self.state / "api.crt"))

    def send(self, method, path, body=None, headers=(), *, user=None, source="127.0.0.1"):
        token = {"X-Auth-Token": self.token(user)} if user else {}
        return send(self.connect(source), method, path, body, {**token, **dict(headers)})

    def log_in(self, user, **more):
        answer = self.send("POST", self.http.get("root_prefix", "") + "/login", {**credentials(user), **more})
        assert answer.status == 200, answer.text
        return answer.data["return"][0]["token"]

    def token(self, user):
        if user not in self._tokens:
            self._tokens[user] = self.log_in(user)
        return self._tokens[user]

    def run(self, chunks, user="admin"):
        answer = self.send("POST", "/", chunks, user=user)
        assert answer.status == 200, answer.text
        return answer.data["return"][0]

    def events(self, token):
        """Subscribe now, and return an iterator of the events that follow."""
        (connection := self.connect()).request("GET", "/events", headers={"X-Auth-Token": token})
        stream = connection.getresponse()
        assert (stream.status, stream.readline()) == (200, b"retry: 400\n")
        return (json.loads(line.removeprefix(b"data: ")) for line in stream if line.startswith(b"data: "))

    def audit(self):
        path = self.state / "audit.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()]


@contextmanager
def fleet_of(minions, request=None, **options):
    """`minions` has the grains of each. With a fixture's `request`, the logs are shown if a test has failed."""
    with Rig() as rig:
        rig.start(**options)
        for name, grains in minions.items():
            rig.add_minion(name, name[:20], grains=grains).start()
        rig.await_up(*minions)
        yield rig
        for daemon in rig.daemons if request and request.session.testsfailed else ():
            print(f"--- {daemon.folder.name}\n{daemon.log()[-3000:] if daemon.process else ''}")
