"""A fleet of real processes on loopback, for tests and benchmarks."""

import fnmatch
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

NATRON = [sys.executable, "-m", "natron"]


_given_ports = set()  # nothing may listen there yet


def free_port():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            if (port := server.getsockname()[1]) not in _given_ports:
                _given_ports.add(port)
                return port


def release(commit, folder):
    """Unpack an earlier release, and return the environment in which a daemon is that one."""
    project = Path(__file__).parents[2]
    archive = subprocess.run(["git", "-C", project, "archive", commit, "src"], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", f"{folder}/src"], check=True)
    return {"PYTHONPATH": f"{folder}/src"}


def until(condition, seconds=60):
    """Return the condition's value once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def written(path):
    """Return what another process has written so far. It may not have made the file yet."""
    return path.read_text(errors="replace") if path.exists() else ""


def contents_below(folder, pattern="*"):
    """Return the files of a folder in which another process makes and removes some."""
    found = {}
    for above, _, names in os.walk(folder):
        for path in (Path(above, name) for name in fnmatch.filter(names, pattern)):
            with suppress(FileNotFoundError):
                found.update({path: path.read_bytes()} if path.is_file() else {})
    return found


class Daemon:
    def __init__(self, role, folder, options):
        self.role, self.folder, self.process = role, folder, None
        self.state = folder / "home/state" / role
        self.environment = {}
        folder.mkdir()
        self.options = {"natron_home": str(folder / "home"), **options}
        self.configure()

    def configure(self, **options):
        self.options.update(options)
        (self.folder / self.role).write_text(json.dumps(self.options))

    def start(self):
        with open(self.folder / "log", "ab") as log:
            streams = {"stdout": log, "stderr": log, "stdin": subprocess.DEVNULL}
            self.process = subprocess.Popen(self.command(self.role), env={**os.environ, **self.environment}, **streams)
        return self

    def preload(self, source):
        """Have the daemon's Python run this first, from its next start."""
        (self.folder / "sitecustomize.py").write_text(dedent(source))
        self.environment["PYTHONPATH"] = str(self.folder)
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            status, self.process = self.process.wait(60), None
            return status
        return None

    def await_ready(self):
        """Wait until this master answers."""
        until(lambda: self.natron("run", "manage.up").returncode == 0)

    def log(self):
        return (self.folder / "log").read_text()

    def command(self, command, *words):
        return [*NATRON, command, "-c", str(self.folder), *words]

    def natron(self, *words, **launch):
        launch.setdefault("input", "")
        launch.setdefault("env", {**os.environ, **self.environment})
        return subprocess.run(self.command(*words), capture_output=True, text=True, timeout=180, **launch)

    def json(self, command, *words):
        done = self.natron(command, "--out=json", *(["--static"] if command in ("exec", "cp") else []), *words)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)


class Rig:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="rig"))  # short, since a socket's path must be
        for name in ("file_roots", "pillar_roots"):
            (self.folder / name).mkdir()
        self.port = free_port()
        self.daemons = []
        self.master = None
        self.minions = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for daemon in reversed(self.daemons):
            daemon.stop()
            if exception[0] and (daemon.folder / "log").exists():
                print(f"--- {daemon.folder.name}\n{daemon.log()[-3000:]}")
        for daemon in self.daemons:
            if pid := self.broker_pid(daemon):
                os.kill(pid, signal.SIGKILL)
        shutil.rmtree(self.folder, ignore_errors=True)

    def add_master(self, name="master", **options):
        roots = {key: {"base": [str(self.folder / key)]} for key in ("file_roots", "pillar_roots")}
        usual = {"interface": "127.0.0.1", "publish_port": self.port, "auto_accept": True, "reconnect_grace": 2}
        self.daemons.append(master := Daemon("master", self.folder / name, {**usual, **roots, **options}))
        self.master = self.master or master
        return master

    def add_minion(self, minion_id, name=None, **options):
        usual = {"id": minion_id, "master": f"127.0.0.1:{self.port}"}
        self.daemons.append(minion := Daemon("minion", self.folder / (name or minion_id), {**usual, **options}))
        self.minions[name or minion_id] = minion
        return minion

    def start(self, *minion_ids, **options):
        self.add_master(**options).start()
        until((self.master.state / "socket").exists)
        for minion_id in minion_ids:
            self.add_minion(minion_id).start()
        self.await_up(*minion_ids)
        return self

    def await_up(self, *minion_ids):
        """Wait until these minions are connected and have sent their grains."""

        def ready():
            up = self.master.natron("run", "--out=json", "manage.up")
            if up.returncode or not set(minion_ids) <= set(json.loads(up.stdout)):
                return False
            grains = self.master.json("run", "cache.grains")
            return all(grains.get(minion_id) for minion_id in minion_ids)

        until(ready)

    def broker_pid(self, master=None):
        """Return the process that holds the master's broker lock, if one does."""
        from natron.fleet.daemon import try_lock

        path = (master or self.master).state / "broker/lock"
        if not path.exists():
            return None
        if (lock := try_lock(str(path))) is not None:
            os.close(lock)
            return None
        return int(path.read_text() or 0)

    async def connect(self, account="fleet"):
        """Return a new connection to the broker, with the master's rights."""
        from natron.fleet.bus import Connection, trust
        from natron.fleet.master.identity import Identity
        from natron.fleet.master.nats.accounts import Accounts

        accounts = Accounts(identity := Identity(str(self.master.state)))
        token = accounts.master_token(account, int(time.time()) + 3600)
        return await Connection.open([f"127.0.0.1:{self.port}"], trust(identity.authority), token, accounts.master.key)

    def tree(self, name, text):
        return self._write(self.folder / "file_roots" / name, text)

    def pillar(self, name, text):
        return self._write(self.folder / "pillar_roots" / name, text)

    def _write(self, path, contents):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dedent(contents).encode() if isinstance(contents, str) else contents)
        return path
