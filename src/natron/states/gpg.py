"""Public keys in a GnuPG keyring."""

from __future__ import annotations

import time
from functools import partial
from typing import NamedTuple

from natron.drivers.gpg import Keyring, keys
from natron.drivers.gpg.keys import Key
from natron.drivers.prerequisites import Ready, installed
from natron.errors import Error
from natron.host import Host, owners
from natron.host.files import Blob
from natron.plan import Change, Missing, Plan, Report
from natron.states.file.steps import change, missing_user
from natron.tree import fetch

__all__ = ["absent", "present"]


class Origin(NamedTuple):
    """Where a key comes from. Only the named keys are imported, whatever else is there.

    keyserver: By default keys.openpgp.org.
    source: URLs or paths of files, which are tried in order if the keyserver lacks the key.
    skip_keyserver: Use only `source`.
    text: The key itself, in place of both.
    """

    keyserver: str | None = None
    source: list[str] | None = None
    skip_keyserver: bool = False
    text: str | None = None

    def asks_server(self) -> bool:
        return not (self.text or self.skip_keyserver)

    def offer(self, host: Host, name: str) -> tuple[Key, bytes] | None:
        """Return the key from the first file that has it."""
        for url in [""] if self.text else self.source or ():
            try:
                blob = Blob.of(self.text) if self.text else host.files.blob(url) or Blob(path=fetch.fetch(host, url))
            except Error as error:
                host.warn(error)
                continue
            if key := keys.named(keys.held_in(host, blob.read()), name):
                return key, keys.selection(host, blob.read(), [key.fingerprint()])
        return None


def present(
    host: Host,
    name: str,
    *,
    keys_: list[str] | None = None,
    ring: Keyring,
    origin: Origin,
    trust: str | None = None,
    subkey_maxage: int = 100,
) -> Plan:
    """Keep public keys in a keyring, and fetch again one that has expired.

    name: A key's ID or, better, its fingerprint.
    keys: Several of them, in place of the name.
    trust: expired, unknown, not_trusted, marginally, fully or ultimately.
    subkey_maxage: Fetch a key again for so many days after a subkey has expired.
    Example: {name: 126E2E0A3C3C6B2F0E1E4B0F6A1B2C3D4E5F6A7B, source: salt://keys/release.asc, skip_keyserver: true}
    """
    level = trust and keys.trust_level(trust)
    if not (origin.asks_server() or origin.text or origin.source):
        raise Error("skip_keyserver needs a source")
    if not (yield from _ready(host, ring)):
        return
    held = keys.listed(host, ring)
    for each in keys_ or [name]:
        old = keys.named(held, each)
        if not old or old.has_expired() or _has_lapsed_subkey(old, subkey_maxage):
            yield from _plan_fetch(host, ring, origin, each, old)
        if level and not (old and old.is_trusted(level)):
            yield Change(f"trust {each} {level}", partial(_trust, host, ring, each, level), {each: {"trust": level}})


def _has_lapsed_subkey(key: Key, days: int) -> bool:
    return any(each.has_expired() and time.time() - (each.expiry() or 0) < days * 86400 for each in key.subkeys)


def _plan_fetch(host: Host, ring: Keyring, origin: Origin, name: str, old: Key | None) -> Plan:
    if not origin.asks_server():
        offered = origin.offer(host, name)
        if not offered and not old:
            if origin.text:
                raise Error(f"the text does not hold the key {name}")
            yield Missing(f"a source with the key {name}", is_path=True)
        elif (found := offered[0] if offered else old) and found.has_expired() and (not old or old.has_expired()):
            raise _expired(name, found)
        elif old and (not offered or not _outlasts(offered[0], old)):
            return
    report = {name: {"refresh": True} if old else {"added": True}}
    yield Change(
        f"{'refresh' if old else 'add'} the key {name}", partial(_fetch, host, ring, origin, name, report), report
    )


def _outlasts(new: Key, old: Key) -> bool:
    before, after = (
        {it.fingerprint(): it.expiry() or float("inf") for it in (key, *key.subkeys)} for key in (old, new)
    )
    return any(end > before.get(fingerprint, 0) for fingerprint, end in after.items())


def _fetch(host: Host, ring: Keyring, origin: Origin, name: str, report: Report) -> Report:
    said, changed = "no source has it", False
    with ring.journalled(host):
        if origin.asks_server():
            reply = keys.receive(host, ring, origin.keyserver, [name], harmless=True)
            said, changed = reply.said, any(keys.imported(reply).values())
        key = keys.named(keys.listed(host, ring), name)
        if (not changed or not key or key.has_expired()) and (offered := origin.offer(host, name)):
            reply = ring.run(host, ["--import"], offered[1], harmless=True).checked(f"import {name}")
            changed |= any(keys.imported(reply).values())
            key = keys.named(keys.listed(host, ring), name)
    if not key:
        raise Error(f"cannot get the key {name}: {said}")
    if key.has_expired():
        raise _expired(name, key, report if changed else None)
    return report if changed else {}


def _expired(name: str, key: Key, report: Report | None = None) -> Error:
    return Error(f"the key {name} expired on {keys.day(key.expiry() or 0)}, and no newer one was found", report=report)


def _trust(host: Host, ring: Keyring, name: str, level: str) -> None:
    with ring.journalled(host):
        if key := keys.named(keys.listed(host, ring), name):
            keys.set_trust(host, ring, key, level, harmless=True)


def absent(
    host: Host, name: str, *, keys_: list[str] | None = None, ring: Keyring, keyring_absent_if_empty: bool = False
) -> Plan:
    """Remove public keys from a keyring. One whose secret key is there is refused.

    name: A key's ID or fingerprint.
    keys: Several of them, in place of the name.
    keyring_absent_if_empty: Remove the file that `keyring` names, if it has no other key.
    Example: {name: 126E2E0A3C3C6B2F0E1E4B0F6A1B2C3D4E5F6A7B}
    """
    if (user := ring.account()) and owners.user_id(host, user) is None:
        return
    held = keys.listed(host, ring)
    doomed = {each: key.fingerprint() for each in keys_ or [name] if (key := keys.named(held, each))}

    def delete() -> None:
        with ring.journalled(host):
            words = ["--delete-keys", "--", *set(doomed.values())]
            ring.run(host, words, harmless=True).checked(f"delete {', '.join(doomed)}")

    if doomed:
        yield Change(f"delete the key {', '.join(doomed)}", delete, {"deleted": list(doomed)})
    file = ring.file(host) if ring.keyring and keyring_absent_if_empty else None
    if file and host.files.exists(file) and all(key.fingerprint() in doomed.values() for key in held):
        yield change(f"remove {file}", partial(host.files.remove, file), {"removed": file}, file)


def _ready(host: Host, ring: Keyring) -> Ready:
    if (user := ring.account()) and owners.user_id(host, user) is None:
        yield missing_user(user)
        return False
    return (yield from installed(host, "gpg"))
