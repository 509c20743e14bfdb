"""The keys that may log in to an account."""

from __future__ import annotations

from natron.drivers.ssh.authorized import CONFIG, Key, edited, from_source, listed
from natron.drivers.ssh.keys import KeyFile, fingerprint
from natron.host import Host
from natron.host.owners import user_id
from natron.util.data import Data


def auth_keys(
    host: Host, user: list[str] | None = None, config: str = CONFIG, fingerprint_hash_type: str | None = None
) -> dict[str, Data]:
    """Return a user's authorized keys or, for several users or none, each user's.

    Example: deploy
    """
    if not user or len(user) > 1:
        import pwd

        users = user or [account.pw_name for account in pwd.getpwall()]
        return {name: keys for name in users if (keys := auth_keys(host, [name], config, fingerprint_hash_type))}
    found: dict[str, Data] = {}
    if user_id(host, user[0]) is None:
        return found
    for key, enc, comment, options in listed(KeyFile.load(host, user[0], config).document.text).values():
        digest = fingerprint(key, fingerprint_hash_type)
        found[key] = {"enc": enc, "comment": comment, "options": list(options), "fingerprint": digest}
    return found


def check_key(
    host: Host, user: str, key: str, enc: str, comment: str | None, options: list[str] | None, config: str = CONFIG
) -> str:
    """Return what a key needs: "add", "update", or nothing, for "exists".

    Example: deploy AAAAC3Nza... ssh-ed25519 kim@laptop '[]'
    """
    return _need(KeyFile.load(host, user, config), Key.given(key, enc, comment, options))


def check_key_file(
    host: Host, user: str, source: str, config: str = CONFIG, saltenv: str | None = None
) -> dict[str, str]:
    """Return what each key of a source needs.

    Example: deploy salt://keys/team.pub
    """
    file = KeyFile.load(host, user, config)
    return {key.key: _need(file, key) for key in from_source(host, source, saltenv)}


def set_auth_key(
    host: Host,
    user: str,
    key: str,
    enc: str = "ssh-rsa",
    comment: str = "",
    options: list[str] | None = None,
    config: str = CONFIG,
) -> str:
    """Add or update a key. Return "new", "replace" or "no change".

    Example: deploy AAAAC3Nza... enc=ed25519
    """
    return _set(host, KeyFile.load(host, user, config), [Key.given(key, enc, comment, options)])


def set_auth_key_from_file(
    host: Host,
    user: str,
    source: str,
    config: str = CONFIG,
    saltenv: str | None = None,
    *,
    options: list[str] | None = None,
) -> str:
    """Add or update the keys of a source.

    Example: deploy salt://keys/team.pub
    """
    return _set(host, KeyFile.load(host, user, config), from_source(host, source, saltenv, options))


def rm_auth_key(host: Host, user: str, key: str, config: str = CONFIG) -> str:
    """Remove a key. Return "Key removed" or "Key not present".

    Example: deploy AAAAC3Nza...
    """
    if user_id(host, user) is None:
        return "Key not present"
    return _remove(host, KeyFile.load(host, user, config), [Key.given(key, None, None, None)])


def rm_auth_key_from_file(host: Host, user: str, source: str, config: str = CONFIG, saltenv: str | None = None) -> str:
    """Remove the keys of a source.

    Example: deploy salt://keys/former.pub
    """
    return _remove(host, KeyFile.load(host, user, config), from_source(host, source, saltenv))


def _need(file: KeyFile, key: Key) -> str:
    present = listed(file.document.text).get(key.key)
    return "exists" if present == key else "update" if present else "add"


def _set(host: Host, file: KeyFile, keys: list[Key]) -> str:
    needs = {_need(file, key) for key in keys} - {"exists"}
    if needs:
        file.save(host, edited(file.document.text, keys))
    return "replace" if "update" in needs else "new" if needs else "no change"


def _remove(host: Host, file: KeyFile, keys: list[Key]) -> str:
    if unwanted := {key.key for key in keys} & listed(file.document.text).keys():
        file.save(host, edited(file.document.text, (), unwanted))
    return "Key removed" if unwanted else "Key not present"
