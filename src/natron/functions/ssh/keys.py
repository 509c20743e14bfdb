"""Keys, and the files in which an account lists them."""

from __future__ import annotations

import base64
import os
import re
from contextlib import suppress

from natron.drivers.files.paths import Path
from natron.errors import Error
from natron.functions.file.queries import read
from natron.host import Host
from natron.util.data import Data


def host_keys(host: Host, keydir: Path | None = None, private: bool = True, certs: bool = True) -> dict[str, str]:
    """Return this machine's host keys by type.

    private: False returns only the public keys.
    Example: private=False
    """
    folder, found = keydir or "/etc/ssh", {}
    for name in host.files.names(folder):
        parts = re.fullmatch(r"ssh_host_(.+)_key(-cert)?(\.pub)?", name)
        if parts and (private or parts[3]) and (certs or not parts[2]):
            with suppress(PermissionError):
                found["".join(parts.groups(""))] = (host.files.text(os.path.join(folder, name)) or "").strip()
    return found


def user_keys(host: Host, user: list[str] | None = None, pubfile: Data = None, prvfile: Data = None) -> dict[str, Data]:
    """Return users' own keys.

    pubfile, prvfile: A file in ~/.ssh, True for the usual names, or False. By default, only the public keys.
    Example: user=deploy
    """
    import pwd

    usual = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
    names = [f"{name}.pub" for name in usual] if pubfile in (None, True) else [pubfile] * bool(pubfile)
    names += usual if prvfile is True else [prvfile] * bool(prvfile)
    found: dict[str, Data] = {}
    for account in pwd.getpwall():
        for name in names if not user or account.pw_name in user else ():
            with suppress(PermissionError):
                if text := host.files.text(host.files.follow(os.path.join(account.pw_dir, ".ssh", name))):
                    found.setdefault(account.pw_name, {})[os.path.basename(name)] = text.strip()
    return found


def key_is_encrypted(host: Host, key: Path) -> bool:
    """Tell whether a private key needs a passphrase.

    Example: /root/.ssh/id_ed25519
    """
    text = str(read(host, key))
    if "PRIVATE KEY" not in text:
        raise Error(f"{key} is not a private key")
    if "OPENSSH PRIVATE KEY" not in text:
        return "ENCRYPTED" in text
    body = base64.b64decode("".join(line for line in text.splitlines() if "-----" not in line))
    return not body.startswith(b"openssh-key-v1\0\0\0\0\4none")  # the name of the cipher
