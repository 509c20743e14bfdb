"""A real Salt master with minions, for a sandbox. Each minion has its own /etc/salt, /opt, /run and so on."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from textwrap import dedent

from rig import NATRON, until

PRIVATE = "/etc/salt /etc/natron /opt/natron /run /var/cache/salt /var/cache/natron /var/lib/natron /mnt"
INSTALL = """#!/bin/sh
set -e
cp -r . /opt/natron/0
ln -sfn 0 /opt/natron/current
ln -sfn /opt/natron/current/bin/natron /usr/bin/natron
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(dedent(text) if isinstance(text, str) else json.dumps(text))


def tarball(folder):
    """Return a package of the real one's layout, which runs the natron that is under test."""
    inside = folder / "natron-0"
    write(inside / "bin/natron", f'#!/bin/sh\nexec {sys.executable} -m natron "$@"\n')
    write(inside / "install", INSTALL)
    for script in ("bin/natron", "install"):
        (inside / script).chmod(0o755)
    with tarfile.open(path := folder / f"natron-0-linux-{os.uname().machine}.tar.gz", "w:gz") as archive:
        archive.add(inside, inside.name)
    return path


class SaltFleet:
    def __init__(self, programs):
        self.programs = Path(programs)
        self.environment = {"PATH": f"{programs}:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}
        self.logs = Path("/var/log/fleet")
        for folder in (*PRIVATE.split(), self.logs):
            if folder != "/run":
                shutil.rmtree(folder, ignore_errors=True)
            os.makedirs(folder, exist_ok=True)

    def start(self, name, *argv):
        with open(self.logs / name, "ab") as log:
            subprocess.Popen(argv, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/")

    def add_minion(self, name, **options):
        usual = {"id": name, "master": "127.0.0.1", "acceptance_wait_time": 1, "enable_fqdns_grains": False}
        write(self.file(name, "/etc/salt/minion"), {**usual, "enable_gpu_grains": False, **options})
        for folder in PRIVATE.split():
            self.file(name, folder).mkdir(parents=True, exist_ok=True)
        script = f"for it in {PRIVATE}; do mount --bind /hosts/{name}$it $it; done; exec salt-minion -d"
        self.start(name, "unshare", "--mount", "--propagation", "unchanged", "sh", "-ec", script)

    def file(self, name, path):
        return Path(f"/hosts/{name}{path}")

    def run(self, *argv):
        began = time.monotonic()
        done = subprocess.run(argv, env=self.environment, capture_output=True, text=True, timeout=600, input="")
        print(f"$ {' '.join(map(str, argv))}  ({time.monotonic() - began:.0f} s)\n{done.stdout}{done.stderr}")
        return done

    def salt(self, target, *words):
        output = self.run("salt", "--static", "--out=json", "--timeout=60", target, *words).stdout
        return json.loads(output[output.index("{") :]) if "{" in output else {}

    def natron(self, *words):
        return self.run(*NATRON, *words)

    def exec(self, target, *words):
        return json.loads(self.natron("exec", "--static", "--out=json", target, *words).stdout)

    def await_masters(self):
        until(lambda: self.natron("run", "manage.up").returncode == 0)

    def tails(self):
        files = [
            *self.logs.iterdir(),
            *Path("/hosts").glob("*/var/lib/natron/minion.log"),
            Path("/var/log/salt/minion"),
        ]
        return "\n".join(f"--- {file}\n{file.read_text()[-2500:]}" for file in files if file.exists())
