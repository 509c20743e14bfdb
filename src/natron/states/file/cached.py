"""Downloads in the cache."""

from __future__ import annotations

from functools import partial

from natron.host import Host
from natron.host.files import Files
from natron.host.urls import shown
from natron.plan import Change, Note, Plan, Report
from natron.states.file.contents import Download
from natron.states.file.steps import change
from natron.tree import fetch
from natron.tree.signatures import Signing


def cached(host: Host, name: str, *, download: Download, signing: Signing) -> Plan:
    """Keep a download in the cache. Any other source is only checked.

    Example: {name: "https://example.com/app.tgz", source_hash: "https://example.com/SHA256SUMS"}
    """
    given = None if download.skip_verify else download.source_hash
    if not fetch.is_remote(name):
        yield Note(f"{name} is at {download.first(host, name, signing=signing).file}")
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


def not_cached(host: Host, name: str, *, saltenv: str | None = None) -> Plan:
    """Remove a download from the cache.

    saltenv: Has no bearing, since the tree's files are read where they are.
    Example: {name: "https://example.com/app.tgz"}
    """
    if fetch.is_remote(name) and Files().exists(fetch.cache_path(host, name)):
        yield change(f"forget the download of {shown(name)}", partial(fetch.forget, host, name), {"deleted": True})
