"""Run gpg on a keyring, and read its status lines. Data goes through standard input and private temporary files."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host, owners
from natron.host.files import Blob

_STATUS = "[GNUPG:] "
_TIMEOUT_S = 600
_LEFT_BY_DAEMONS = """
    S.gpg-agent S.gpg-agent.browser S.gpg-agent.extra S.gpg-agent.ssh S.dirmngr private-keys-v1.d crls.d crls.d/DIR.txt
""".split()


class Reply(NamedTuple):
    ok: bool
    output: bytes
    status: list[list[str]]  # the words of each status line
    said: str  # gpg's messages

    def of(self, keyword: str) -> list[list[str]]:
        return [words[1:] for words in self.status if words[0] == keyword]

    def checked(self, what: str) -> Reply:
        if not self.ok:
            raise Error(f"cannot {what}: {self.said}")
        return self


class Keyring(NamedTuple):
    """Whose keys.

    user: The account whose keys they are, and that runs gpg. `salt` means the folder `gpgkeys` of the configuration.
    gnupghome: Another folder than the account's `.gnupg`.
    keyring: A file of public keys, in place of the folder's own.
    """

    user: str | None = None
    gnupghome: str | None = None
    keyring: str | None = None

    def account(self) -> str | None:
        return None if self.user == "salt" else self.user

    def home(self, host: Host) -> str:
        if self.gnupghome:
            return os.path.abspath(os.path.expanduser(self.gnupghome))
        if self.user == "salt":
            return host.options.config_path("gpgkeys")
        if not self.user and (chosen := host.environment.current().get("GNUPGHOME")):
            return chosen
        if (own := os.path.expanduser(f"~{self.user or ''}")).startswith("~"):
            raise Error(f"there is no user {self.user}")
        return os.path.join(own, ".gnupg")

    def file(self, host: Host) -> str | None:
        """Return the file of public keys. There is none where the daemon keyboxd keeps them."""
        home = self.home(host)
        if self.keyring:
            return os.path.abspath(self.keyring) if os.path.dirname(self.keyring) else os.path.join(home, self.keyring)
        if re.search(r"(?m)^\s*use-keyboxd", host.files.text(os.path.join(home, "common.conf")) or ""):
            return None
        box, legacy = (os.path.join(home, name) for name in ("pubring.kbx", "pubring.gpg"))
        return legacy if host.files.exists(legacy) and not host.files.exists(box) else box

    def run(
        self,
        host: Host,
        words: Sequence[str],
        data: bytes = b"",
        *,
        passphrase: str | None = None,
        harmless: bool = False,
    ) -> Reply:
        if not harmless:
            self.make_home(host)
        argv = ["gpg", "--batch", "--no-tty", "--yes", "--status-fd=2", "--homedir", self.home(host)]
        argv += ["--no-default-keyring", "--keyring", self.file(host) or ""] if self.keyring else []
        if passphrase is not None:
            argv += ["--pinentry-mode=loopback", "--passphrase-fd=0"]
            data = passphrase.encode() + b"\n" + data
        with self.scratch(host) as folder:
            output = os.path.join(folder, "output")  # a program's standard output is cut short if it is long
            argv += ["--output", output, *words]
            done = host.run(argv, stdin=data, user=self.account(), check=False, harmless=harmless, timeout=_TIMEOUT_S)
            is_written = os.path.isfile(output) and not os.path.islink(output)
            made = Blob(path=output) if is_written else Blob.of(done.stdout)
            lines = done.stderr.split("\n")
            status = [line.split()[1:] for line in lines if line.startswith(_STATUS) and line.split()[1:]]
            said = "; ".join(line.removeprefix("gpg: ") for line in lines if line and not line.startswith(_STATUS))
            return Reply(not done.retcode, made.read(), status, said)

    def make_home(self, host: Host) -> None:
        if not host.files.exists(home := self.home(host)):
            host.files.make_folder_with(home, 0o700, *self._ids(host))

    @contextmanager
    def scratch(self, host: Host) -> Iterator[str]:
        """Lend a folder that only the account can enter."""
        from natron.host import read_only

        with read_only.trusted():
            folder = tempfile.TemporaryDirectory(prefix="natron-gpg-")
            if self.account():
                os.chown(folder.name, *self._ids(host))
        try:
            yield folder.name
        finally:
            with read_only.trusted():
                folder.cleanup()

    @contextmanager
    def journalled(self, host: Host) -> Iterator[None]:
        """Have the journal keep the public keys and their trust, before and after `harmless` calls change them."""
        home, made = self.home(host), host.once(_homes_made)
        if not host.files.exists(home):
            made.add(home)
        self.make_home(host)
        if not (keys := self.file(host)):
            host.executor.leaving_files()
        with ExitStack() as watched:
            if keys:
                watched.enter_context(host.executor.touching(f"{keys}~", contents=True))
            if home in made:
                left = (os.path.join(home, name) for name in _LEFT_BY_DAEMONS)
                watched.enter_context(host.executor.touching(*left, contents=False))
            for path in filter(None, [keys, os.path.join(home, "trustdb.gpg")]):
                if not host.files.exists(path):
                    uid, gid = self._ids(host)
                    host.files.replace(path, Blob(b""), mode=0o644 if path == keys else 0o600, uid=uid, gid=gid)
                watched.enter_context(host.files.in_place(path))
            yield

    def _ids(self, host: Host) -> tuple[int, int]:
        user = self.account()
        return owners.ids(host, user, owners.primary_group(host, user)) if user else (-1, -1)


def _homes_made(host: Host) -> set[str]:
    return set()


def unescaped(field: str) -> str:
    """Read a field of a listing, where a special byte is in hexadecimal."""
    raw = re.sub(rb"\\x([0-9a-f]{2})", lambda found: bytes.fromhex(found[1].decode()), Blob.of(field).read())
    return raw.decode(errors="replace")
