"""Functions for the sources of files: finding, checking, rendering and comparing them."""

from __future__ import annotations

import os

from natron import render
from natron.drivers.files.sources import first_found
from natron.host import Host
from natron.host.files import Blob
from natron.render.source import Source
from natron.tree import fetch
from natron.util.data import Data


def source_list(host: Host, source: Data, source_hash: Data, saltenv: str | None) -> list[Data]:
    """Return the first of several sources that exists, and its checksum.

    Example: '[salt://motd.web, salt://motd]' '' base
    """
    if not isinstance(source, list):
        return [source, source_hash]

    def found(url: str, checksum: str | None) -> list[Data]:
        fetch.require(host, url, saltenv)
        return [url, checksum or source_hash]

    return first_found(source, source_hash, found)


def get_source_sum(
    host: Host,
    file_name: str = "",
    source: str = "",
    source_hash: str = "",
    source_hash_name: str | None = None,
    saltenv: str | None = None,
    verify_ssl: bool = True,
) -> dict[str, str]:
    """Return the checksum that a `source_hash` stands for.

    Example: source=https://example.com/app.tgz source_hash=https://example.com/SHA256SUMS
    """
    checksum = fetch.expected_checksum(
        host, source, source_hash, source_hash_name, saltenv=saltenv, verify_ssl=verify_ssl, destination=file_name
    )
    return {"hash_type": checksum.algorithm, "hsum": checksum.digest}


def extract_hash(
    host: Host,
    hash_fn: str,
    hash_type: str = "sha256",
    file_name: str = "",
    source: str = "",
    source_hash_name: str | None = None,
) -> dict[str, str] | None:
    """Return a file's entry in a local checksum file.

    hash_type: The only kind to consider, or "" for any.
    Example: /tmp/SHA256SUMS sha256 app.tgz
    """
    from natron.tree import checksums

    lines = Blob(path=hash_fn).text().splitlines()
    wanted = [line for line in lines for found, _ in checksums.entries(line) if hash_type in ("", found.algorithm)]
    names = [os.path.basename(file_name), fetch.file_name(source)]
    checksum = checksums.choose("\n".join(wanted), names, source_hash_name)
    return {"hash_type": checksum.algorithm, "hsum": checksum.digest} if checksum else None


def apply_template_on_contents(
    host: Host, contents: str, template: str, context: Data, defaults: Data, saltenv: str | None
) -> str:
    """Render text as a template.

    Example: 'port {{ port }}' jinja '{port: 80}' '{}' base
    """
    source = Source("<contents>", host.tree, saltenv or host.current.saltenv, text=contents)
    return render.template(host, source, template, {**(defaults or {}), **(context or {})})


def get_diff(
    host: Host,
    file1: str,
    file2: str,
    saltenv: str | None = None,
    show_filenames: bool = True,
    show_changes: bool = True,
    *,
    source_hash_file1: str | None = None,
    source_hash_file2: str | None = None,
) -> str:
    """Return the unified diff of two files or sources.

    Example: /etc/motd salt://motd
    """
    old = Blob(path=fetch.fetch(host, file1, saltenv=saltenv, source_hash=source_hash_file1))
    new = Blob(path=fetch.fetch(host, file2, saltenv=saltenv, source_hash=source_hash_file2))
    if old.same_as(new):
        return ""
    if not show_changes:
        return "<show_changes=False>"
    if any(b"\0" in next(blob.chunks(), b"") for blob in (old, new)):
        return "Replace binary file"
    return unified_diff(old.text(), new.text(), *((old.path, new.path) if show_filenames else ()))


def unified_diff(old: str, new: str, *names: str) -> str:
    import difflib

    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names[:2]))  # type: ignore[arg-type]
