"""Turn the URL of a source into a local file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.urls import Unreachable, hide_credentials, shown
from natron.tree import split_url
from natron.util.data import Data
from natron.util.folders import private

if TYPE_CHECKING:
    from natron.host.downloads import Stream
    from natron.tree.checksums import Checksum
    from natron.tree.signatures import Signing

LARGEST_CHECKSUM_FILE = 64 << 20


class NotFound(Error):
    """A source that is not there."""


def is_remote(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://", "ftp://"))


def fetch(
    host: Host,
    url: str,
    *,
    saltenv: str | None = None,
    source_hash: str | None = None,
    source_hash_name: str | None = None,
    verify_ssl: bool = True,
    use_etag: bool = False,
) -> str:
    """Return a local file, not to be changed, for salt://, file://, an absolute path, http(s):// or ftp://.

    It is checked against `source_hash`, if there is one. A source that is absent raises NotFound.
    """
    checksum = None
    if source_hash:
        checksum = expected_checksum(host, url, source_hash, source_hash_name, saltenv=saltenv, verify_ssl=verify_ssl)
    if is_remote(url):
        return _download(host, url, checksum, verify_ssl=verify_ssl, use_etag=use_etag)
    file = find_local(host, url, saltenv)
    if file is None:
        place = f" in the environment {split_url(url, saltenv or host.current.saltenv)[1]}"
        raise NotFound(f"the source {url} was not found{place if url.startswith('salt://') else ''}")
    if checksum:
        blob = (not url.startswith("salt://") and host.files.blob(file)) or Blob(path=file)  # as a plan would leave it
        _compare(url, checksum, blob.digest(checksum.algorithm))
    return file


def hash_in_force(host: Host, url: str, source_hash: str | None, skip_verify: bool) -> str | None:
    """Return the `source_hash` that a source is held to. As in Salt, `skip_verify` wins."""
    if source_hash and skip_verify:
        host.warn(f"the source_hash of {shown(url)} is ignored, since skip_verify is set")
    return None if skip_verify else source_hash


def find_local(host: Host, url: str, saltenv: str | None = None) -> str | None:
    """Return the file of a source that needs no download, if it exists."""
    if url.startswith("salt://"):
        return host.tree.find(*split_url(url, saltenv or host.current.saltenv))
    path = local_path(url)
    return path if host.files.is_file(path) else None


def require(host: Host, url: str, saltenv: str | None = None, *, verify_ssl: bool = True) -> None:
    """Raise NotFound unless a source, which may be a folder, is there."""
    if is_remote(url):
        from natron.host import downloads

        with downloads.stream(host, url, tls=downloads.Tls(verify_ssl)) as answer:
            _refuse_other_than_file(url, answer)
        return
    if url.startswith("salt://"):
        path, environment = split_url(url, saltenv or host.current.saltenv)
        found = bool(host.tree.find(path, environment) or host.tree.files(environment, path))
    else:
        found = host.files.exists(local_path(url))
    if not found:
        raise NotFound(f"the source {url} was not found")


def check_signature(
    host: Host, url: str, file: str, signature: Data, signing: Signing, saltenv: str | None, verify_ssl: bool
) -> str:
    """Return the text that an inline signature covers. A download that fails the check leaves the cache."""
    try:
        detached = None if signature is True else _voucher(host, url, signature, saltenv, verify_ssl)
        return signing.verify(host, shown(url), file, detached)
    except BaseException:
        if is_remote(url):
            forget(host, url)
        raise


def _voucher(host: Host, url: str, voucher: str, saltenv: str | None, verify_ssl: bool) -> str:
    """Fetch the checksum file or the signature of `url`. Its absence must not pass for that of `url`."""
    try:
        return fetch(host, voucher, saltenv=saltenv, verify_ssl=verify_ssl)
    except NotFound as error:
        require(host, url, saltenv, verify_ssl=verify_ssl)
        raise Error(error.message) from None


def local_path(url: str) -> str:
    """Return the path that a file:// URL or an absolute path names."""
    path = url
    if url.startswith("file://"):
        from urllib.parse import unquote

        path = unquote(url.removeprefix("file://").removeprefix("localhost"))
        path = path[1:] if os.name == "nt" and path[2:3] == ":" else path
    path = os.path.expanduser(path)
    if not os.path.isabs(path):
        hint = "use salt://, http://, https://, ftp://, file:// or an absolute path"
        raise Error(f"{shown(url)} is not a source that can be fetched", hint=hint)
    return path


def file_name(url: str) -> str:
    """Return the last part of a source's path."""
    from urllib.parse import unquote

    path = unquote(url.partition("#")[0].partition("?")[0]) if is_remote(url) else url.partition("?saltenv=")[0]
    return os.path.basename(shown(path).rstrip("/"))


def cache_path(host: Host, url: str) -> str:
    """Return where the download of a URL is kept, whether it is there or not."""
    name = "".join(letter if letter.isalnum() or letter in "._-+~" else "_" for letter in file_name(url)[-60:])
    folder = os.path.join(private(host.folders.cache, "downloads-1"), Blob.of(url).digest()[:32])
    return os.path.join(folder, name.lstrip(".") or "index")


def forget(host: Host, url: str) -> None:
    """Remove the download of a URL from the cache."""
    import shutil

    shutil.rmtree(os.path.dirname(cache_path(host, url)), ignore_errors=True)


def forget_later(host: Host, url: str) -> None:
    """Remove the download of a URL when the process ends, as a plan needs it until its actions are done."""
    if is_remote(url):
        import atexit

        atexit.register(forget, host, url)


def expected_checksum(
    host: Host,
    url: str,
    source_hash: str,
    source_hash_name: str | None = None,
    *,
    saltenv: str | None = None,
    verify_ssl: bool = True,
    destination: str = "",
    signing: Signing | None = None,
) -> Checksum:
    """Return the checksum that `source_hash` gives for `url`: itself, or an entry of the file that it names."""
    from natron.tree.checksums import Checksum, choose

    hide_credentials(host, url)
    source_hash = source_hash.strip()
    if "://" not in source_hash and not os.path.isabs(source_hash):
        if signing and signing.source_hash_sig:
            raise Error("source_hash_sig needs a source_hash that names a file")
        return Checksum.parse(source_hash)
    listing = Blob(path=_voucher(host, url or source_hash, source_hash, saltenv, verify_ssl))
    text = _checksum_text(listing)
    if text and signing and (signature := signing.source_hash_sig):
        signed = check_signature(host, source_hash, listing.path, signature, signing, saltenv, verify_ssl)
        text = signed if signature is True else text  # what stands outside an inline signature is anybody's
    if found := choose(text or "", [file_name(url), os.path.basename(destination)], source_hash_name):
        return found
    if text is None:
        raise Error(
            f"source_hash names {shown(source_hash)}, which is a binary file and not a list of checksums",
            hint="point it at the checksum file, which often ends in .sha256 or .md5, or give the checksum itself",
        )
    message = (
        f"source_hash names {shown(source_hash)}, which holds no checksum for {source_hash_name or file_name(url)}"
    )
    raise Error(message, hint="source_hash_name picks an entry by another name")


def _checksum_text(listing: Blob) -> str | None:
    if listing.size() > LARGEST_CHECKSUM_FILE:
        return None
    data = listing.read()
    utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")  # as PowerShell writes it
    text = data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")
    return None if "\0" in text else text


def _download(host: Host, url: str, checksum: Checksum | None, *, verify_ssl: bool, use_etag: bool) -> str:
    path = cache_path(host, url)
    cached = os.path.isfile(path)
    if cached and checksum and checksum.matches(Blob(path=path)):
        return path

    import hashlib

    from natron.host import atomic_write, downloads

    def verified(chunks: Iterator[bytes]) -> Iterator[bytes]:
        state = hashlib.new(checksum.algorithm if checksum else "sha256", usedforsecurity=False)
        for chunk in chunks:
            state.update(chunk)
            yield chunk
        if checksum:
            _compare(url, checksum, state.hexdigest())

    note = os.path.join(os.path.dirname(path), ".etag")  # the ETag, with the digest of the copy that it stands for
    headers = {}
    if cached and use_etag and not checksum:
        with suppress(OSError):
            digest, _, etag = Blob(path=note).text().partition(" ")
            headers = {"If-None-Match": etag} if digest == Blob(path=path).digest() else {}
    with downloads.stream(host, url, headers=headers, tls=downloads.Tls(verify_ssl)) as answer:
        if answer.status == 304 and headers:
            return path
        _refuse_other_than_file(url, answer)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        atomic_write.replace(path, lambda: verified(answer.chunks))
        if use_etag and (etag := answer.headers.get("ETag")):
            atomic_write.replace(note, Blob.of(f"{Blob(path=path).digest()} {etag}").chunks)
    return path


def _refuse_other_than_file(url: str, answer: Stream) -> None:
    """Only a server's word that there is no such file counts as absence. A 204 or a 206 is not the whole file."""
    if answer.status not in (200, 203):
        kind = NotFound if answer.status in (404, 410) else Unreachable
        status = f"HTTP {answer.status} " if url.lower().startswith("http") else ""
        raise kind(f"cannot fetch {shown(url)}: {status}{answer.reason}")


def _compare(url: str, expected: Checksum, digest: str) -> None:
    if digest != expected.digest:
        raise Error(
            f"{shown(url)} has the {expected.algorithm} checksum {digest}, and source_hash expects {expected.digest}",
            hint="if source_hash names a file with several entries, source_hash_name picks one",
        )
