"""The system's OpenSSH client: its command line, and a running session."""

from __future__ import annotations

import os
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.host.files import Blob, Files
from natron.ssh.frames import MAX_BYTES
from natron.ssh.target import Target
from natron.util.cache import name_for
from natron.util.folders import Folders, private

_LONGEST_SOCKET = 103 - 17  # macOS's limit, less the suffix that OpenSSH adds while it binds
_USUAL_KEYS = ("id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk")
# A password goes only to the host that it is for: not to a jump host, and never in answer to "trust this key?".
_ASKPASS = """\
#!/bin/sh
case $1 in
*"(yes/no"*) echo no ;;
"Enter passphrase"*) printf '%s\\n' "$NATRON_SSH_PASSPHRASE" ;;
*"@$NATRON_SSH_HOST's password"* | *"@$NATRON_SSH_HOST) "*[Pp]assword* | [Pp]assword*)
    printf '%s\\n' "$NATRON_SSH_PASSWORD" ;;
*) exit 1 ;;
esac
"""


class Ended(Error):
    """The session is over, and what was waited for did not come."""


class Session:
    """One run of ssh. `out` holds what has arrived and is not yet taken, and `err` its standard error."""

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str] = {}) -> None:
        pipe = subprocess.PIPE
        try:
            # In a session of its own, it cannot prompt on our terminal.
            self._child = subprocess.Popen(
                argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, env={**os.environ, **environment}, start_new_session=True
            )
        except FileNotFoundError:
            raise Error(f"there is no {argv[0]} on the PATH", hint="install the OpenSSH client") from None
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._input, self._output, self._errors = self._child.stdin, self._child.stdout, self._child.stderr
        self.out, self.err = bytearray(), bytearray()
        self._buffers = {self._output.fileno(): self.out, self._errors.fileno(): self.err}
        self._poll = select.poll()
        for descriptor in self._buffers:
            self._poll.register(descriptor, select.POLLIN)

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        with suppress(BrokenPipeError):  # the next read says why
            while rest:
                rest = rest[os.write(self._input.fileno(), rest) :]

    def wait_for_more(self, deadline: float | None = None) -> None:
        if self._output.fileno() not in self._buffers:
            raise Ended("the session ended")
        if deadline and time.monotonic() > deadline:
            raise TimeoutError
        self._collect(deadline and max(deadline - time.monotonic(), 0))

    def read(self, size: int) -> bytes:
        while len(self.out) < size:
            self.wait_for_more()
        data = bytes(self.out[:size])
        del self.out[:size]
        return data

    def finish(self) -> int:
        """Send no more, take all the output, and return the exit status."""
        self._input.close()
        with suppress(Ended):
            while True:
                self.wait_for_more()
        self._child.wait()
        # A shared connection or a jump host may hold the error stream open, so its end is not waited for.
        while self._collect(0):
            pass
        return self._child.returncode

    def close(self, wait_s: float = 0) -> None:
        if self._output.closed:
            return
        self._input.close()
        with suppress(Error, TimeoutError):
            deadline = time.monotonic() + wait_s
            while True:
                self.wait_for_more(deadline)
        self.stop()
        self._child.wait()
        self._output.close()
        self._errors.close()

    def stop(self) -> None:
        """Any thread may call this."""
        self._child.kill()

    def _collect(self, seconds: float | None) -> bool:
        ready = self._poll.poll(seconds and seconds * 1000)
        for descriptor, _ in ready:
            if data := os.read(descriptor, 1 << 16):
                self._buffers[descriptor] += data
            else:
                self._poll.unregister(descriptor)
                del self._buffers[descriptor]
        if len(self.out) + len(self.err) > MAX_BYTES + (1 << 20):
            raise Error(f"the host's output is past the limit of {MAX_BYTES >> 20} MiB")
        return bool(ready)


class Client:
    def __init__(self, options: MasterOptions, folders: Folders) -> None:
        self._options = options
        self._folder = private(folders.cache, "ssh")
        self._own_key = os.path.join(folders.state, "ssh", "id_ed25519")

    def open(self, target: Target, command: str, *, tty: bool = False) -> Session:
        flags = self._flags(target)
        terminal = ["-tt", "-e", "none"] if tty else ["-T"]
        argv = ["ssh", *flags, *self._sharing(target, flags), *terminal, "-o", "RemoteCommand=none"]
        return Session([*argv, "--", target.host, command], self._answers(target))

    def resolve(self, target: Target) -> dict[str, list[str]]:
        """Return the settings that OpenSSH would connect with."""
        settings: dict[str, list[str]] = {}
        for line in _output(["ssh", *self._flags(target), "-T", "-G", "--", target.host]).splitlines():
            key, _, value = line.partition(" ")
            settings.setdefault(key, []).append(value)
        return settings

    def public_key(self, target: Target) -> str:
        """Return the key to deploy: the target's, or else natron's own, which is made if need be."""
        key = _named_key(target) or self._own_key
        if key == self._own_key and not os.path.exists(key):
            private(os.path.dirname(os.path.dirname(key)), "ssh")
            _output(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "natron", "-f", key])
        return (Files().text(f"{key}.pub") or _output(["ssh-keygen", "-y", "-P", "", "-f", key])).strip()

    def _flags(self, target: Target) -> list[str]:
        settings = []  # OpenSSH takes the first value that it is given
        if self._options.no_host_keys:
            settings += ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "GlobalKnownHostsFile=/dev/null"]
        elif self._options.ignore_host_keys:
            settings += ["StrictHostKeyChecking=accept-new"]
        settings += target.ssh_options
        if self._options.ssh_keepalive:
            settings += [f"ServerAliveInterval={self._options.ssh_keepalive_interval}"]
            settings += [f"ServerAliveCountMax={self._options.ssh_keepalive_count_max}"]
        settings += ["NumberOfPasswordPrompts=1" if target.passwd or target.priv_passwd else "BatchMode=yes"]
        settings += [f"ConnectTimeout={target.timeout}", *["IdentitiesOnly=yes"] * target.identities_only]
        pairs = [("-l", target.user), ("-p", target.port), *(("-i", key) for key in self._keys(target))]
        pairs += [("-R", forward) for forward in target.remote_port_forwards] + [("-o", each) for each in settings]
        return [*target.ssh_args, *(word for flag, value in pairs if value for word in (flag, str(value)))]

    def _keys(self, target: Target) -> list[str]:
        if named := _named_key(target):
            return [named]
        salts = os.path.join(self._options.pki_dir, "ssh", "salt-ssh.rsa")
        ours = [key for key in (self._own_key, salts) if os.access(key, os.R_OK)]
        usual = (os.path.expanduser(f"~/.ssh/{name}") for name in _USUAL_KEYS)
        return ours and [*ours, *filter(os.path.exists, usual)]  # OpenSSH tries these only if no key is named

    def _sharing(self, target: Target, flags: list[str]) -> list[str]:
        """A connection is shared only by those who would have made it in the same way, host key checks and all.

        OpenSSH's own `%C` is not enough: one address behind two proxies is two hosts.
        """
        seconds = self._options.ssh_control_persist
        if not seconds or "-R" in flags or len(os.fsencode(self._folder)) + 41 > _LONGEST_SOCKET:
            return []
        settings = self.resolve(target)
        way: list[object] = [os.uname().nodename, target.host, flags, settings]
        if settings.keys() & {"proxycommand", "proxyjump"}:  # where a proxy leads may hang on a variable or a folder
            way += [os.getcwd(), sorted(pair for pair in os.environ.items() if pair[0] not in ("_", "OLDPWD", "SHLVL"))]
        path = os.path.join(self._folder, name_for(way)).replace("%", "%%")
        return ["-o", "ControlMaster=auto", "-o", f"ControlPersist={seconds}", "-o", f'ControlPath="{path}"']

    def _answers(self, target: Target) -> dict[str, str]:
        if not (target.passwd or target.priv_passwd):
            return {}
        if Files().text(askpass := os.path.join(self._folder, "askpass")) != _ASKPASS:
            Files().replace(askpass, Blob.of(_ASKPASS), mode=0o700)
        settings = self.resolve(target)
        return {
            "SSH_ASKPASS": askpass,
            "SSH_ASKPASS_REQUIRE": "force",
            "DISPLAY": os.environ.get("DISPLAY", "none"),  # before 8.4, OpenSSH asks only if this is set
            "NATRON_SSH_HOST": (settings.get("hostkeyalias") or settings["hostname"])[0],
            "NATRON_SSH_PASSWORD": target.passwd or "",
            "NATRON_SSH_PASSPHRASE": target.priv_passwd or "",
        }


def _named_key(target: Target) -> str | None:
    return os.path.expanduser(target.priv) if target.priv and target.priv != "agent-forwarding" else None


def _output(argv: list[str]) -> str:
    session = Session(argv)
    try:
        if session.finish():
            raise Error(f"{argv[0]}: {session.err.decode(errors='replace').strip()}")
        return session.out.decode(errors="replace")
    finally:
        session.close()
