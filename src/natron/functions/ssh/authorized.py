"""The keys that may log in to an account."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from natron.drivers.files.edits import ended, lines_of
from natron.errors import Error, Where
from natron.functions.ssh.keys import TYPE, KeyFile, fingerprint, key_type
from natron.host import Host
from natron.host.files import Blob
from natron.tree.fetch import fetch

CONFIG = ".ssh/authorized_keys"
_QUOTED = r'"(?:\\.|[^"\\])*"'
_LINE = rf'(?:((?:{_QUOTED}|[^\s"])+)\s+)??({TYPE})\s+(\S+)\s*(.*)'


class Key(NamedTuple):
    key: str
    enc: str
    comment: str = ""
    options: tuple[str, ...] = ()

    @classmethod
    def parse(cls, line: str) -> Key | None:
        found = None if line.lstrip().startswith("#") else re.fullmatch(_LINE, line.strip())
        return cls(found[3], found[2], found[4], _split(found[1] or "")) if found else None

    @classmethod
    def given(cls, text: str, enc: str | None, comment: str | None, options: list[str] | None) -> Key:
        """Read a whole line, or a bare key. What the text itself says comes first."""
        if "\n" in text.strip() + (comment or "").strip() + "".join(options or ()) or not text.strip():
            raise Error("a key, with its options and comment, must be one line", hint="`source` takes several keys")
        bare, *remark = text.split(None, 1)
        own = cls.parse(text) or cls(bare, key_type(enc, bare), "".join(remark).strip())
        key = own._replace(
            comment=own.comment or (comment or "").strip(), options=own.options or _split(",".join(options or ()))
        )
        if cls.parse(key.line()) != key:
            raise Error(f"the options {','.join(key.options)} are not valid", hint="quote a value that has a space")
        return key

    def line(self) -> str:
        return " ".join(filter(None, [",".join(self.options), self.enc, self.key, self.comment])) + "\n"


def listed(text: str) -> dict[str, Key]:
    return {key.key: key for key in map(Key.parse, text.split("\n")) if key}


def edited(text: str, wanted: Iterable[Key], unwanted: Iterable[str] = ()) -> str:
    """Return the text with keys added, corrected or removed. All other lines stay as they are."""
    by_key, gone, lines = {key.key: key for key in wanted}, set(unwanted), []
    for line in lines_of(ended(text)):
        key = Key.parse(line)
        if not key or key.key not in gone:
            lines.append(by_key[key.key].line() if key and by_key.get(key.key, key) != key else line)
    present = listed(text)
    return "".join([*lines, *(key.line() for key in by_key.values() if key.key not in present)])


def from_source(host: Host, source: str, saltenv: str | None = None, options: list[str] | None = None) -> list[Key]:
    file = fetch(host, source, saltenv=saltenv)
    text = Blob(path=file).text().removeprefix("\ufeff")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#") and not Key.parse(line):
            raise Error(f"{source} has a line that is not an OpenSSH public key", where=Where(file, number))
    keys = listed(text).values()
    return [Key.given(key._replace(options=()).line(), None, None, options) if options else key for key in keys]


def auth_keys(
    host: Host, user: list[str] | None = None, config: str = CONFIG, fingerprint_hash_type: str | None = None
) -> dict[str, Any]:
    """Return a user's authorized keys or, for several users or none, each user's.

    Example: deploy
    """
    if not user or len(user) > 1:
        import pwd

        users = user or [account.pw_name for account in pwd.getpwall()]
        return {name: keys for name in users if (keys := auth_keys(host, [name], config, fingerprint_hash_type))}
    return {
        key: {
            "enc": enc,
            "comment": comment,
            "options": list(options),
            "fingerprint": fingerprint(key, fingerprint_hash_type),
        }
        for key, enc, comment, options in listed(KeyFile.load(host, user[0], config).document.text).values()
    }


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
    return _remove(host, KeyFile.load(host, user, config), [Key.given(key, None, None, None)])


def rm_auth_key_from_file(host: Host, user: str, source: str, config: str = CONFIG, saltenv: str | None = None) -> str:
    """Remove the keys of a source.

    Example: deploy salt://keys/former.pub
    """
    return _remove(host, KeyFile.load(host, user, config), from_source(host, source, saltenv))


def _split(options: str) -> tuple[str, ...]:
    return tuple(option.strip() for option in re.findall(rf"(?:{_QUOTED}|[^,])+", options))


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
