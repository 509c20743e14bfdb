"""Run a command in a disposable copy of this machine. This process stays outside, and removes the copy at the end.

The real root makes the mounts. The command is root only in a user namespace, which owns the copy's network and host
name and nothing else. So it has no capability over the machine, and the kernel locks the mounts that it was given.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import signal
import socket
import struct
import subprocess  # noqa: TID251 - this side has no host, and passes descriptors
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn

from natron.errors import Error, as_error
from natron.facts import read_text
from natron.testing import copy_files
from natron.testing.copy_files import SCRATCH
from natron.testing.machines import PROXIES
from natron.util import kernel

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_OWNED = ("user", "net", "uts", "ipc")
_RESOLVER = "/etc/resolv.conf"
_NAME_SERVER = "10.0.2.3"  # slirp4netns answers there
_METADATA = "169.254.0.0/16"  # where a cloud hands out this machine's credentials
_SET_FLAGS, _UP = 0x8914, 1  # from netdevice(7)
_ENDINGS = {signal.SIGTERM, signal.SIGCHLD}


def main(settings: str) -> None:
    command, needed, hidden, boots, network = json.loads(settings)
    signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
    kernel.signal_when_parent_ends(signal.SIGTERM)
    with _refusing(), ExitStack() as stack:
        kernel.unshare("mnt", "cgroup")
        kernel.mount(None, "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
        kernel.mount("scratch", SCRATCH, "tmpfs", settings="mode=700")
        with _holder() as holder:
            spaces = {kind: os.open(f"/proc/{holder}/ns/{kind}", os.O_RDONLY) for kind in _OWNED}
            if network:
                stack.enter_context(_network(holder, spaces["net"]))
        group = stack.enter_context(_control_group()) if boots else None
        kernel.unshare("pid")
        if not (first := os.fork()):
            with _refusing():
                _become_first(command, needed, hidden, spaces, group, network)
        while signal.sigwait(_ENDINGS) == signal.SIGCHLD:
            if os.waitpid(first, os.WNOHANG)[0]:
                return
        os.kill(first, signal.SIGKILL)  # the kernel then ends every process of the copy
        os.waitpid(first, 0)


@contextmanager
def _refusing() -> Iterator[None]:
    """End the process with the reason, and without the clean-up that a child has inherited."""
    try:
        yield
    except Exception as exception:
        hint = "it needs user namespaces and overlayfs, which a container seldom allows; --image needs neither"
        error = Error(f"the copy cannot be isolated, so nothing was run: {as_error(exception).message}", hint=hint)
        print((exception if isinstance(exception, Error) else error).describe(), file=sys.stderr, flush=True)
        os._exit(1)


@contextmanager
def _holder() -> Iterator[int]:
    """Yield a process that is in new namespaces, where each user and group has its usual number."""
    os.mkdir(proc := f"{SCRATCH}/proc")
    kernel.mount("proc", proc, "proc")  # a container's own has a read-only /proc/sys
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        ours.close()
        with _refusing():
            kernel.unshare(*_OWNED)
            fcntl.ioctl(socket.socket(), _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
            # A new view of the control groups would let root write the limits of the one that natron is in.
            Path(proc, "sys/user/max_cgroup_namespaces").write_text("0")
            theirs.send(b".")
            theirs.recv(1)
        os._exit(0)
    theirs.close()
    with ours:
        if not ours.recv(1):
            sys.exit(1)  # it has said why
        for name in ("uid_map", "gid_map"):
            ranges = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
            Path(f"/proc/{child}/{name}").write_text("".join(f"{low} {low} {count}\n" for low, _, count in ranges))
        yield child
    os.waitpid(child, 0)


@contextmanager
def _network(holder: int, namespace: int) -> Iterator[None]:
    """Let the copy connect to other machines. This machine's addresses become its own, and so lead back to it."""
    (ready, says_ready), (hears_end, end) = os.pipe(), os.pipe()
    flags = [
        "--configure",
        "--mtu=65520",
        "--disable-host-loopback",
        f"--ready-fd={says_ready}",
        f"--exit-fd={hears_end}",
    ]
    with open(f"{SCRATCH}/network.log", "w+", encoding="utf-8") as log:
        command, passed = ["slirp4netns", *flags, str(holder), "eth0"], (says_ready, hears_end)
        slirp = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=passed)
        os.close(says_ready)
        if not os.read(ready, 1):
            log.seek(0)
            raise Error(f"slirp4netns has failed: {log.read().strip()}", hint="--no-network runs without it")
    try:
        links = json.loads(subprocess.check_output(["ip", "-json", "-4", "address", "show", "scope", "global"]))
        own = {each["local"] for link in links for each in link.get("addr_info", ()) if each}
        lines = [f"route add prohibit {_METADATA}\n", *(f"address add {each}/32 dev lo scope host\n" for each in own)]
        inside = partial(kernel.join, namespace)
        subprocess.run(["ip", "-batch", "-"], input="".join(lines), text=True, preexec_fn=inside, check=True)
        yield
    finally:
        os.close(end)
        slirp.kill()
        slirp.wait()


@contextmanager
def _control_group() -> Iterator[Path]:
    """Yield a control group for systemd, below the one that this process is in."""
    os.mkdir(own := f"{SCRATCH}/cgroup")
    kernel.mount("cgroup2", own, "cgroup2")
    (group := Path(own, f"natron-test-{os.urandom(6).hex()}")).mkdir()
    try:
        yield group
    finally:
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def _become_first(
    command: Sequence[str],
    needed: Sequence[str],
    hidden: Sequence[str],
    spaces: dict[str, int],
    group: Path | None,
    network: bool,
) -> NoReturn:
    os.setsid()
    if group:
        (group / "cgroup.procs").write_text("0")
    kernel.unshare("mnt", "cgroup")
    for kind in _OWNED[1:]:
        kernel.join(spaces[kind])
    searched = re.findall(r"(?m)^(?:search|domain)\s.*\n", read_text(_RESOLVER) + "\n")
    os.umask(0)
    copy_files.enter(needed, hidden, boots=bool(group))
    os.umask(0o022)
    copy_files.replace(_RESOLVER, "".join([*searched, f"nameserver {_NAME_SERVER}\n"]).encode() * network)
    kernel.join(spaces["user"])
    kernel.unshare("mnt")
    kernel.leave_keyring()
    kernel.signal_when_parent_ends(signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    passed = {name: os.environ[name] for name in PROXIES if name in os.environ}
    os.execve(
        command[0], list(command), {**passed, "PATH": _PATH, "HOME": "/root", "LANG": "C.UTF-8", "container": "natron"}
    )
