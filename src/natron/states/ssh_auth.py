"""The SSH keys that may log in to an account."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from natron.arguments import TextOrFalse
from natron.drivers.ssh import authorized
from natron.drivers.ssh.authorized import Key
from natron.drivers.ssh.keys import KeyFile
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Plan, Report
from natron.states.file.steps import assumed, change, missing_user

__all__ = ["absent", "manage", "present"]


class Login(NamedTuple):
    """The arguments that all these states share.

    enc: The type of a bare key that does not say it itself.
    comment, options: For a key that is given without its own.
    source: A file of keys, in place of `name`.
    config: The file, from the user's home; %h and %u stand for the home and the user.
    fingerprint_hash_type: Has no bearing, since keys are compared whole.
    """

    user: str
    enc: str = "ssh-rsa"
    comment: TextOrFalse | None = None
    options: list[str] | None = None
    source: str = ""
    config: str = authorized.CONFIG
    fingerprint_hash_type: str | None = None
    saltenv: str | None = None

    def keys(self, host: Host, texts: list[str]) -> list[Key]:
        if self.source:
            return authorized.from_source(host, self.source, self.saltenv, self.options)
        return [Key.given(text, self.enc, self.comment, self.options) for text in texts]


def present(host: Host, name: str, *, login: Login) -> Plan:
    """Let a key log in. `name` is the bare key, or a whole line of authorized_keys.

    Example: {name: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEB kim@laptop, user: deploy}
    """
    yield from _plan(host, login, login.keys(host, [name]), name, exclusive=False)


def manage(host: Host, name: str, *, ssh_keys: list[str], login: Login) -> Plan:
    """Let these keys log in, and no others.

    Example: {name: team, user: deploy, ssh_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEB kim@laptop]}
    """
    if "" in ssh_keys and not login.source:
        raise Error("a key of ssh_keys is empty", hint="to remove every key, write `ssh_keys: []`")
    keys = login._replace(source="").keys(host, list(filter(None, ssh_keys)))
    keys += login.keys(host, []) if login.source else []
    yield from _plan(host, login, keys, name, exclusive=True)


def absent(host: Host, name: str, *, login: Login) -> Plan:
    """Keep a key from logging in.

    Example: {name: AAAAC3NzaC1lZDI1NTE5AAAAIAEB, user: deploy}
    """
    if user_id(host, login.user) is None:
        return
    file = KeyFile.load(host, login.user, login.config)
    if unwanted := {key.key for key in login.keys(host, [name])} & authorized.listed(file.document.text).keys():
        report = dict.fromkeys([name] if login.source else unwanted, "Removed")
        yield from _rewrite(host, file, authorized.edited(file.document.text, (), unwanted), report)


def _plan(host: Host, login: Login, keys: list[Key], name: str, *, exclusive: bool) -> Plan:
    if user_id(host, login.user) is None:
        yield missing_user(login.user)
        yield assumed(f"authorize keys for {login.user}")
        return
    file = KeyFile.load(host, login.user, login.config)
    text = file.document.text
    have, wanted = authorized.listed(text), {key.key: key for key in keys}
    # A key may be listed twice, and sshd takes whichever line lets it in.
    wrong = {key.key for key in map(Key.parse, text.split("\n")) if key and wanted.get(key.key) != key}
    report = {key: "Updated" if key in have else "New" for key in wanted if key in wrong or key not in have}
    if report and login.source and not exclusive:
        report = {name: "Updated" if "Updated" in report.values() else "New"}
    unwanted = [key for key in have if exclusive and key not in wanted]
    if report or unwanted:
        yield from _rewrite(
            host, file, authorized.edited(text, keys, unwanted), {**report, **dict.fromkeys(unwanted, "Key removed")}
        )


def _rewrite(host: Host, file: KeyFile, text: str, report: Report) -> Plan:
    yield change(
        f"edit {file.document.path}", partial(file.save, host, text), report, *file.touched(host), predicted={}
    )
