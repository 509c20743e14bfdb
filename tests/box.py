"""A host with a tree, a pillar and a working folder of its own, for tests."""

import json
import os
import subprocess
import sys
from textwrap import dedent

import transcript

from natron.config import with_defaults
from natron.runtime import Session
from natron.util.folders import Folders


class Box:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.work = folder / "work"
        self.work.mkdir()
        for name in ("bin", "salt", "pillar"):
            (folder / name).mkdir(exist_ok=True)
        monkeypatch.setenv("NATRON_HOME", str(folder / "home"))
        monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
        self.options = {
            "id": "web1.example.com",
            "config_dir": str(folder / "etc"),
            "file_roots": {"base": [str(folder / "salt")]},
            "pillar_roots": {"base": [str(folder / "pillar")]},
        }

    def host(self):
        """Return a new host, as a new run would have. Change `options` first to configure it."""
        home = self.folder / "home"
        return Session(with_defaults(self.options), Folders(str(home / "cache"), str(home / "state")))

    def path(self, name):
        return str(self.work / name)

    def write(self, name, contents):
        """Write below the working folder, and return the path."""
        return _write(self.work / name, contents)

    def read(self, name):
        return (self.work / name).read_bytes().decode()

    def tree(self, name, contents):
        """Write `salt://name`."""
        return _write(self.folder / "salt" / name, dedent(contents) if isinstance(contents, str) else contents)

    def pillar(self, text):
        _write(self.folder / "pillar/top.sls", "base: {'*': [data]}")
        return _write(self.folder / "pillar/data.sls", dedent(text))

    def script(self, program, body, interpreter="/bin/sh"):
        """Put a stand-in for a program first on the PATH. `interpreter=None` means Python."""
        os.chmod(_write(self.folder / "bin" / program, f"#!{interpreter or sys.executable}\n{dedent(body)}"), 0o755)

    def call(self, function, /, *args, **kwargs):
        return self.host().functions[function](*args, **kwargs)

    def state(self, function, /, **arguments):
        """Run one state and return Salt's mapping for it: result, changes, comment. It takes `test=True`."""
        (outcome,) = self.call("state.single", function, **arguments).values()
        return outcome

    def converges(self, function, /, **arguments):
        """Check that a dry run predicts a change and touches nothing, apply, and check that none is left."""
        before = self.snapshot()
        predicted = self.state(function, test=True, **arguments)
        assert predicted["result"] is None, predicted
        assert self.snapshot() == before
        applied = self.state(function, **arguments)
        assert applied["result"] is True, applied
        assert applied["changes"], applied
        again = self.state(function, **arguments)
        assert (again["result"], again["changes"]) == (True, {}), again
        return applied

    def check(self, table):
        """Run a table of calls, and compare each with its value. See `transcript`."""
        transcript.check(self, table)

    def apply(self, sls, **options):
        """Apply SLS text, and return the outcomes by ID in the order that they ran."""
        self.tree("main.sls", sls)
        return {outcome["__id__"]: outcome for outcome in self.call("state.apply", "main", **options).values()}

    def refusal(self, sls):
        """Apply SLS text that must be refused, and return the messages with the tree's folder left out."""
        self.tree("main.sls", sls)
        messages = self.call("state.apply", "main")
        assert isinstance(messages, list), messages
        return [message.replace(f"{self.folder}/salt/", "") for message in messages]

    def command(self, *words):
        """Return the arguments that run a command of natron's, such as `call`, in a process of its own."""
        options = {key: value for key, value in self.options.items() if key != "config_dir"}
        _write(self.folder / "etc/minion", json.dumps(options))
        return [sys.executable, "-m", "natron", words[0], "-c", str(self.folder / "etc"), *words[1:]]

    def natron(self, *words, **launch):
        return subprocess.run(self.command(*words), capture_output=True, text=True, **{"cwd": self.work, **launch})

    def snapshot(self):
        return {path: _describe(path) for path in self.work.rglob("*")}


def _write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return str(path)


def _describe(path):
    info = path.lstat()
    contents = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
    return info.st_mode, info.st_uid, info.st_gid, contents
