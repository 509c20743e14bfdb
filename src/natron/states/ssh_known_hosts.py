"""The hosts that SSH trusts."""

from __future__ import annotations

from functools import partial

from natron.arguments import TextOrFalse
from natron.drivers.ssh import known
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Change, Plan
from natron.states.file.steps import assumed, change, missing_user

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    user: str | None = None,
    fingerprint: TextOrFalse | None = None,
    key: TextOrFalse | None = None,
    port: int | None = None,
    enc: str | None = None,
    config: str | None = None,
    hash_known_hosts: bool = True,
    timeout: int = 5,
    fingerprint_hash_type: str | None = None,
) -> Plan:
    """Keep a host's key. With neither `key` nor `fingerprint`, what the host sends first is trusted.

    user: Whose file it is; without one, the system's.
    fingerprint: The key is fetched from the host, and must have this, in hexadecimal or as `SHA256:...`.
    config: The file, from the user's home.
    Example: {name: git.example.com, user: deploy, enc: ssh-ed25519, key: AAAAC3NzaC1lZDI1NTE5AAAAIAEB}
    """
    if key and fingerprint:
        raise Error("give only one of key and fingerprint")
    if key and len(key.split()) != 1:
        raise Error("key must be the bare key, without its type or a comment")
    if user and user_id(host, user) is None:
        yield missing_user(user)
        yield assumed(f"trust {name}")
        return
    wanted = known.Wanted(
        name, fingerprint, key and key.strip(), port, enc, hash_known_hosts, timeout, fingerprint_hash_type
    )
    file = known.load(host, user, config)
    if not any(map(wanted.accepts, wanted.present_in(file))):
        yield Change(
            f"trust {name} in {file.document.path}", partial(wanted.write, host, file), {}, tuple(file.touched(host))
        )


def absent(
    host: Host, name: str, *, user: str | None = None, config: str | None = None, port: int | None = None
) -> Plan:
    """Forget a host's keys.

    Example: {name: old.example.com, user: deploy}
    """
    if user and user_id(host, user) is None:
        yield missing_user(user)
        return
    file, address = known.load(host, user, config), known.address(name, port)
    if old := known.entries(file, address):
        report = {"old": [entry.described(None) for entry in old], "new": None}
        forget = partial(file.save, host, known.without(file, address))
        yield change(f"forget {name} in {file.document.path}", forget, report, file.document.path, predicted={})
