"""A real sshd on loopback, inside a bed, whose users have a Python 3.9 with no packages."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

NATRON = [sys.executable, "-m", "natron"]
PACKAGES = ("openssh-server", "sudo")
HOME = Path("/etc/natron-sshd")
PASSWORD = "tulip 'and' $orchid"


def sh(script, **launch):
    return subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True, **launch).stdout


def need_bed():
    if os.uname().nodename != "web1":
        sys.exit("this changes the system, so run it inside tests/beds/sandbox")


def oldest_python():
    """Return a Python 3.9 that any user can run, or None."""
    need_bed()
    places = [*Path("~root/.pyenv/versions").expanduser().glob("3.9*/bin/python3.9"), shutil.which("python3.9")]
    for place in filter(None, places):
        if subprocess.run([place, "-c", ""], capture_output=True).returncode == 0:
            for folder in Path(place).parents:
                folder.chmod(folder.stat().st_mode | 0o011)
            return str(place)
    return None


def start(port=22, address="127.0.0.1", settings=""):
    """Start a server, which ends with the bed. Every user can log in with HOME/key."""
    need_bed()
    if not HOME.exists():
        HOME.mkdir()
        Path("/run/sshd").mkdir(exist_ok=True)
        if not Path("/usr/sbin/sshd").exists():
            unpack()
        sh("for key in key host_key; do ssh-keygen -q -t ed25519 -N '' -f $key; done", cwd=HOME)
        (HOME / "known_hosts").write_text(f"* {(HOME / 'host_key.pub').read_text()}")
        Path("/etc/ssh/ssh_config").write_text(f"Host *\n  GlobalKnownHostsFile {HOME}/known_hosts\n")
    usual = f"""
        ListenAddress {address}:{port}
        HostKey {HOME}/host_key
        AuthorizedKeysFile {HOME}/key.pub .ssh/authorized_keys
        PidFile none
        UsePAM yes
        MaxStartups 100
        Subsystem sftp internal-sftp
    """
    (HOME / f"{port}.conf").write_text(f"{settings}\n{dedent(usual)}")
    sh(f"/usr/sbin/sshd -f {HOME}/{port}.conf")
    while socket.socket().connect_ex((address, port)):
        time.sleep(0.01)


def unpack():
    """In a bed without the server, take it from what `with-packages` has downloaded, and leave dpkg's records alone."""
    debs = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "natron-beds/debs"
    for deb in (*debs.glob("openssh-server_*.deb"), *debs.glob("libwrap0_*.deb")):
        sh(f"dpkg-deb --fsys-tarfile {deb} | tar -x -C / --keep-directory-symlink --skip-old-files")
    sh("getent passwd sshd || echo sshd:x:65533:65534::/run/sshd:/usr/sbin/nologin >>/etc/passwd")


def add_user(name, sudo=None, shell="/bin/bash"):
    sh(f"useradd -m -s {shell} {name}; chpasswd", input=f"{name}:{PASSWORD}\n")
    if sudo:
        Path(f"/etc/sudoers.d/{name}").write_text(f"{sudo}\n")


class Controller:
    """A configuration folder with a roster, a tree and a pillar."""

    def __init__(self, folder, **defaults):
        self.folder = folder
        self.options = {key: {"base": [str(folder / key)]} for key in ("file_roots", "pillar_roots")}
        for key in self.options:
            (folder / key).mkdir(parents=True, exist_ok=True)
        self.options["roster_defaults"] = {"host": "127.0.0.1", "priv": f"{HOME}/key", **defaults}
        self.configure()

    def configure(self, **options):
        self.options.update(options)
        self.write("master", json.dumps(self.options))

    def roster(self, **hosts):
        self.write("roster", json.dumps(hosts))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def command(self, *words):
        return [*NATRON, "ssh", "-c", str(self.folder), *map(str, words)]

    def run(self, *words, env=None):
        launch = {"env": {**os.environ, **(env or {})}, "input": "", "timeout": 600}
        return subprocess.run(self.command(*words), capture_output=True, text=True, **launch)

    def json(self, *words, status=0, env=None):
        done = self.run("--out=json", "--static", *words, env=env)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)
