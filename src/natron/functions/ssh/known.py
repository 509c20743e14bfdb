"""The keys of known hosts."""

from __future__ import annotations

from natron.drivers.files.edits import ended, lines_of
from natron.drivers.ssh.known import Known, Wanted, address, entries, hashed_name, load, scan, without
from natron.errors import on_failure
from natron.host import Host
from natron.util.data import Data

_status_on_failure = on_failure(lambda error: {"status": "error", "error": error.message})


@_status_on_failure
def get_known_host_entries(
    host: Host,
    user: str | None,
    hostname: str,
    config: str | None = None,
    port: int | None = None,
    fingerprint_hash_type: str | None = None,
) -> list[dict[str, Data]] | None:
    """Return a host's known keys, or None.

    Example: root git.example.com
    """
    found = entries(load(host, user, config), address(hostname, port))
    return [entry.described(fingerprint_hash_type) for entry in found] or None


def recv_known_host_entries(
    host: Host,
    hostname: str,
    enc: str | None = None,
    port: int | None = None,
    hash_known_hosts: bool = True,
    timeout: int = 5,
    fingerprint_hash_type: str | None = None,
) -> list[dict[str, Data]] | None:
    """Ask a host for its keys.

    Example: git.example.com enc=ed25519
    """
    found = scan(host, hostname, enc, port, timeout)
    found = [entry._replace(hostname=hashed_name(entry.hostname)) if hash_known_hosts else entry for entry in found]
    return [entry.described(fingerprint_hash_type) for entry in found] or None


@_status_on_failure
def check_known_host(
    host: Host,
    user: str | None = None,
    hostname: str = "",
    key: str | None = None,
    fingerprint: str | None = None,
    config: str | None = None,
    port: int | None = None,
    fingerprint_hash_type: str | None = None,
) -> str:
    """Return what a host's entry needs: "add", "update", or nothing, for "exists".

    Example: root git.example.com
    """
    wanted = Wanted(hostname, fingerprint, key, port, fingerprint_hash_type=fingerprint_hash_type)
    present = wanted.present_in(load(host, user, config))
    return "exists" if any(map(wanted.accepts, present)) else "update" if present else "add"


def set_known_host(
    host: Host,
    user: str | None = None,
    hostname: str = "",
    fingerprint: str | None = None,
    key: str | None = None,
    port: int | None = None,
    enc: str | None = None,
    config: str | None = None,
    hash_known_hosts: bool = True,
    timeout: int = 5,
    fingerprint_hash_type: str | None = None,
) -> dict[str, Data]:
    """Make a host known, with the given key or with those that it sends.

    Example: root git.example.com fingerprint=SHA256:...
    """
    wanted = Wanted(hostname, fingerprint, key, port, enc, hash_known_hosts, timeout, fingerprint_hash_type)
    file = load(host, user, config)
    if fitting := list(filter(wanted.accepts, wanted.present_in(file))):
        return {"status": "exists", "keys": [entry.key for entry in fitting]}
    return {"status": "updated", **wanted.write(host, file)}


def rm_known_host(
    host: Host, user: str | None = None, hostname: str = "", config: str | None = None, port: int | None = None
) -> dict[str, str]:
    """Forget a host's keys.

    Example: root git.example.com
    """
    file, name = load(host, user, config), address(hostname, port)
    if entries(file, name):
        file.save(host, without(file, name))
    return {"status": "removed", "comment": f"{file.document.path} has no key for {name}"}


def hash_known_hosts(host: Host, user: str | None = None, config: str | None = None) -> dict[str, str]:
    """Hash the names of all known hosts.

    Example: root
    """
    file, lines = load(host, user, config), []
    for line in lines_of(ended(file.document.text)):
        entry = Known.parse(line)
        if entry and not set(entry.hostname) & set("|*?!"):  # a pattern cannot be hashed
            lines += [line.replace(entry.hostname, hashed_name(name), 1) for name in entry.hostname.lower().split(",")]
        else:
            lines.append(line)
    if file.document.old:
        file.save(host, "".join(lines))
    return {"status": "updated", "comment": f"the names in {file.document.path} are hashed"}
