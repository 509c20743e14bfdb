"""Filters that look at the machine or the network."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable
from typing import Any

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.render.filters.addresses import ipwrap
from natron.render.filters.digests import digest_of
from natron.util.data import Data


def contents(host: Host, path: str) -> Blob:
    blob = host.files.blob(str(path))
    if not blob:
        raise Error(f"{path} is not a file")
    return blob


def file_hashsum(host: Host, path: str, form: str = "sha256") -> str:
    return digest_of(contents(host, path).chunks(), form)


def which(host: Host, exe: str | None = None) -> str | None:
    return host.which(exe) if exe else None


def is_empty(host: Host, filename: str) -> bool:
    info = host.files.stat(filename)
    return info is not None and info.st_size == 0


def is_text_file(host: Host, path: str, blocksize: int = 512) -> bool:
    start = next(contents(host, path).chunks(), b"")[:blocksize]
    return b"\0" not in start and "\ufffd" not in codecs.getincrementaldecoder("utf-8")("replace").decode(start)


def is_bin_file(host: Host, path: str) -> bool:
    return host.files.is_file(path) and not is_text_file(host, path, 2048)


def list_files(host: Host, directory: str) -> list[str]:
    found = [directory]
    for path in (os.path.join(directory, name) for name in host.files.names(directory)):
        found += list_files(host, path) if host.files.is_dir(path) and not host.files.link_target(path) else [path]
    return found


def get_uid(host: Host, user: str | None = None) -> int | None:
    import pwd

    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def dns_check(host: Host, addr: str, port: int = 80, safe: bool = False, ipv6: bool | None = None) -> str:
    """Return an address of the name: the first that accepts a connection, or else the first."""
    import socket

    family = {None: socket.AF_UNSPEC, True: socket.AF_INET6, False: socket.AF_INET}[ipv6]
    try:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(addr, port, family, socket.SOCK_STREAM)]
    except OSError as error:
        raise Error(f"cannot resolve {addr}: {error.strerror}") from None

    def answers(address: str) -> bool:
        try:
            socket.create_connection((address, int(port)), timeout=2).close()
        except OSError:
            return False
        return True

    return str(ipwrap(next(filter(answers, addresses), addresses[0])))


def http_query(host: Host, url: str, **options: Data) -> Data:
    return host.functions["http.query"](url, **options)


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (file_hashsum, which, is_empty, is_text_file, is_bin_file, list_files)},
    **{each.__name__: each for each in (get_uid, dns_check, http_query)},
}
