"""Replay what a real program answered, where it is too slow for the suite. `scripts/record` runs the same tests on it.

A reply is looked up by its command and by how many changes came before it, so reads may come in any order. A `$` step
of a table, and the module's `SETUP`, are run only while recording.
"""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import pytest
import transcript

from natron.host import Host, process
from natron.host.files import Files

DEVICES = ("/dev/", "/proc/mdstat")


class Recording:
    is_real = "NATRON_RECORD" in os.environ

    def __init__(self, box, path, monkeypatch):
        self.box, self.path, self.changes, self.commands = box, path, 0, []
        self.replies = {} if self.is_real else json.loads(path.read_text())
        run, which, perform = process.run, Host.which, transcript.perform

        def replay_run(host, argv, **launch):
            self.commands.append(" ".join(argv))
            check, launch["check"] = launch.get("check", True), False
            self.changes += not launch.get("harmless")
            asked = f" < {launch['stdin']}" if launch.get("harmless") and launch.get("stdin") else ""
            done = process.Completed(0, *self._reply(" ".join(argv) + asked, lambda: run(host, argv, **launch)[1:]))
            if check and done.retcode:
                raise process.Error(f"{argv[0]} exited with {done.retcode}: {done.stderr or done.stdout}")
            return done

        def replay_step(box, step):
            if step.startswith("$ "):
                self.changes += 1
                return self._reply(step, lambda: perform(box, step))
            return perform(box, step)

        monkeypatch.setattr(process, "run", replay_run)
        monkeypatch.setattr(transcript, "perform", replay_step)
        monkeypatch.setattr(
            Host, "which", lambda host, name: self._reply(f"which {name}", lambda: which(host, name), 0)
        )
        for method in ("exists", "resolve"):
            monkeypatch.setattr(Files, method, self._for_devices(method, getattr(Files, method)))

    def _for_devices(self, method, real):
        def replay(files, path, **options):
            if path.startswith(DEVICES):
                return self._reply(f"{method} {path}", lambda: real(files, path, **options))
            return real(files, path, **options)

        return replay

    def _reply(self, question, ask, changes=None):
        key = f"{self.changes if changes is None else changes} {question}"
        if self.is_real:
            self.replies[key] = ask()
        elif key not in self.replies:
            pytest.fail(f"`{key}` was not recorded; run scripts/record")
        return self.replies[key]

    def check(self, table):
        self.box.check(table)

    def save(self):
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(reply)}" for key, reply in self.replies.items())
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(f"{{\n{lines}\n}}\n")


@cache
def _set_up(script):
    subprocess.run(["bash", "-ec", script], check=True)


@pytest.fixture
def recorded(box, request, monkeypatch):
    if Recording.is_real:
        _set_up(request.module.SETUP)
    path = Path(request.module.__file__).with_name("recorded") / f"{request.node.name.removeprefix('test_')}.json"
    recording = Recording(box, path, monkeypatch)
    yield recording
    if Recording.is_real:
        recording.save()
