"""Start a program on a host, past the login script and sudo, or explain what stopped it."""

from __future__ import annotations

import os
import re
import time
from shlex import join, quote

from natron.errors import Error
from natron.ssh.client import Ended, Session
from natron.ssh.target import Target

_PYTHONS = ("python3", *(f"python3.{minor}" for minor in range(15, 8, -1)), "python")
_ELSEWHERE = ("/usr/local/bin/python3", "/opt/homebrew/bin/python3", "/usr/libexec/platform-python")
_TOO_OLD = 97
_MOST_NOISE = 1 << 20
# What OpenSSH and sudo say, and what it means.
_CAUSES = {
    r"HOST IDENTIFICATION HAS CHANGED|Host key for .* has changed": (
        "The host key has changed, so someone may be posing as the host. "
        "If it was replaced on purpose, remove the old key with `ssh-keygen -R`"
    ),
    r"Host key verification failed": "The host key is not known. Check it and add it to known_hosts, or pass -i",
    r"^.*(Permission denied \(|Too many authentication failures).*": "The login was refused: {}",
    r"ssh: (connect to host|Could not resolve).*|^.*(banner exchange|open failed: connect).*": (
        "The host is unreachable: {}"
    ),
    r"kex_exchange_identification": "The host, or a jump host before it, hung up before the login. `ssh -v` says more",
    r"sudo: a password is required": "sudo wants a password. Give sudo_passwd in the roster, or pass --ask-sudo-pass",
    r"sudo: .*must have a tty.*": "sudo wants a terminal. Set `tty: true` in the roster",
    r"sudo: (command )?not found": "The host has no sudo",
    r"^.*(not in the sudoers|may not run sudo|not allowed to (execute|run sudo))|sudo: .*": "sudo refused: {}",
}


class NoPython(Error):
    """The host has none that is new enough."""


class Login:
    """Our own words carry a random mark, which tells them from whatever else the host prints.

    No command holds a mark as it is printed, nor anything that csh or fish would read in their own way.
    """

    def __init__(self, target: Target) -> None:
        self._target = target
        self._mark = os.urandom(8).hex()
        self._password = target.sudo_passwd or target.passwd

    def python(self) -> str:
        """Return the command that finds a Python, and has it run the first frame of its input."""
        first = (
            "import os,sys;del sys.path[0];v=sys.version_info;"
            f'os.write(1,("{self._mark}:%s;"%("ready" if v>=(3,9) else "old %d.%d"%v[:2])).encode());'
            f"v<(3,9) and sys.exit({_TOO_OLD});"
            'r=sys.stdin.buffer.read;exec(r(int.from_bytes(r(4),"big")))'
        )
        names = [self._target.python] if self._target.python else [*_PYTHONS, *_ELSEWHERE]
        attempt = f"$p -Esc {quote(first)}; s=$?; case $s in {_TOO_OLD}|126|127) ;; *) exit $s;; esac"
        return self._as_user(f'for p in {join(names)}; do {attempt}; done; printf "%s:none;" {self._mark}')

    def shell(self, script: str) -> str:
        return self._as_user(f'printf "%s:ready;" {self._mark}; {script}')

    def await_ready(self, session: Session) -> str:
        """Return what the login printed first, once the program is running."""
        deadline, prompt = time.monotonic() + self._target.timeout + 1, f"{self._mark}%password".encode()
        answered = False
        try:
            while (end := session.out.find(ready := f"{self._mark}:ready;".encode())) < 0:
                for stream in (each for each in (session.err, session.out) if prompt in each):
                    if answered:
                        raise Error("sudo refused the password")
                    del stream[stream.index(prompt) : stream.index(prompt) + len(prompt)]
                    session.send(f"{self._password}\n".encode(errors="surrogateescape"))
                    answered = True
                if len(session.out) + len(session.err) > _MOST_NOISE:
                    raise Error(f"The login script prints without end: {_first_line(_text(session.out))}")
                session.wait_for_more(deadline)
        except Ended:
            raise self._explain(session, session.finish()) from None
        except TimeoutError:
            printed = _first_line(_text(session.out + session.err))
            hint = f"Its login script may be waiting for input, after printing: {printed}" if printed else None
            raise Error(f"The host did not start a command within {self._target.timeout} s", hint=hint) from None
        noise = re.sub(rf"{self._mark}:old [\d.]+;", "", _text(session.read(end + len(ready))[:end]))
        session.err.clear()
        return _first_line(noise)

    def _as_user(self, script: str) -> str:
        target = self._target
        if target.set_path:
            path = '"$PATH"'.join(map(quote, target.set_path.split("$PATH")))
            script = f"export PATH={path}; {script}"
        if target.cmd_umask:
            script = f"umask {target.cmd_umask}; {script}"
        if target.sudo:
            asking = ["-S", "-p", f"{self._mark}%%password"] if self._password else ["-n"]
            script = "exec " + join(["sudo", *asking, "-H", "-u", target.sudo_user or "root", "sh", "-c", script])
        return "exec sh -c " + quote(f"stty raw -echo; {script}" if target.tty else script)

    def _explain(self, session: Session, status: int) -> Error:
        printed = _text(session.out)
        if f"{self._mark}:none;" in printed:
            hint = "Install Python 3.9 or later, for example with -r, or name it as `python` in the roster"
            if old := re.search(rf"{self._mark}:old ([\d.]+);", printed):
                return NoPython(f"The host's Python {old[1]} is too old", hint=hint)
            return NoPython("The host has no Python", hint=hint)
        if known := cause(session.err + session.out):
            return known
        last = _text(session.out + session.err).strip().rpartition("\n")[2][:300]
        return Error(f"The login ended with status {status} before it ran our command" + f": {last}" * bool(last))


def cause(printed: bytes | bytearray) -> Error | None:
    lines = [line[:400] for line in _text(printed).splitlines()[-200:]]
    for pattern, meaning in _CAUSES.items():
        for line in lines:
            if found := re.search(pattern, line):
                return Error(meaning.format(found[0].strip().removeprefix("ssh: ").rstrip(".")))
    return None


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()[:120]
