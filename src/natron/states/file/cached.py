"""Downloads in the cache."""

from __future__ import annotations

import os
from functools import partial

from natron.host import Host
from natron.host.files import Blob, Files
from natron.host.urls import shown
from natron.plan import Change, Note, Plan, Report
from natron.states.file.contents import Download, Fetched
from natron.states.file.steps import change
from natron.tree import fetch
from natron.tree.signatures import Signing
from natron.util.folders import private


def cached(host: Host, name: str, *, download: Download, signing: Signing) -> Plan:
    """Keep a download in the cache. Of a file of the tree, it reports each new version.

    Example: {name: "https://example.com/app.tgz", source_hash: "https://example.com/SHA256SUMS"}
    """
    given = fetch.hash_in_force(host, name, download.source_hash, download.skip_verify)
    if not fetch.is_remote(name):
        yield from _plan_local(host, name, download.first(host, name, signing=signing))
        return
    present = Files().blob(fetch.cache_path(host, name))
    old = present.digest() if present else None

    def refresh() -> Report:
        new = download.first(host, name, signing=signing).blob(host).digest()
        return {} if new == old else {"hash": {"old": old, "new": new}}

    if present and given:
        options = {"saltenv": download.saltenv, "verify_ssl": download.verify_ssl, "signing": signing}
        if fetch.expected_checksum(host, name, given, download.source_hash_name, **options).matches(present):  # type: ignore[arg-type]
            if signing.signature:
                download.first(host, name, signing=signing)
            return
    yield Change(f"download {shown(name)}", refresh, {})


def _plan_local(host: Host, name: str, fetched: Fetched) -> Plan:
    """A file of the tree is used in place. Its digest is kept, so that a new version triggers other states."""
    yield Note(f"{name} is at {fetched.file}")
    record = fetch.cache_path(host, f"salt://{fetched.saltenv}/{Blob.of(name).digest()}")
    old, new = Files().text(record), fetched.blob(host).digest()

    def keep() -> None:
        private(os.path.dirname(record))
        Files().replace(record, Blob.of(new))

    if name.startswith("salt://") and old != new:
        yield change(f"note the digest of {name}", keep, {"hash": {"old": old, "new": new}}, predicted={})


def not_cached(host: Host, name: str, *, saltenv: str | None = None) -> Plan:
    """Remove a download from the cache.

    saltenv: Has no bearing, since the tree's files are read where they are.
    Example: {name: "https://example.com/app.tgz"}
    """
    if fetch.is_remote(name) and Files().exists(fetch.cache_path(host, name)):
        yield change(f"forget the download of {shown(name)}", partial(fetch.forget, host, name), {"deleted": True})
