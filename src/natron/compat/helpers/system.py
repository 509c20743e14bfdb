"""Salt's helpers for files, the platform, the network and calling functions."""

from __future__ import annotations

import io
import ipaddress
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from natron.compat.helpers.exceptions import call_as_salt
from natron.host import Host
from natron.host.files import Blob
from natron.render.filters import addresses, machine, words
from natron.util.data import Data

_PLATFORMS = {"windows": "win", "sunos": "sunos", **{name: name for name in ("linux", "darwin", "aix")}}
_PLATFORMS |= {name: name for name in ("freebsd", "netbsd", "openbsd")}
_NETWORK = ("interfaces", "ip_addrs", "ip_addrs6", "subnets", "in_subnet", "ip_in_subnet", "calc_net", "hw_addr")


def modules(host: Host, dunders: Mapping[str, Any]) -> dict[str, dict[str, Data]]:
    def call(dotted: str, /, *args: Data, **keywords: Data) -> Data:
        return dunders["__salt__"][dotted](*args, **keywords)

    def chown(path: str, user: Data, group: Data) -> None:
        """As for the system call, -1 leaves one as it is."""
        from natron.functions.file import permissions

        call_as_salt(
            permissions.chown, host, path, *(None if each in (-1, None) else str(each) for each in (user, group))
        )

    platform = {f"is_{name}": partial(sys.platform.startswith, start) for name, start in _PLATFORMS.items()}
    platform["is_proxy"] = partial(bool, host.options.get("__proxy__"))
    path = {
        "which": partial(machine.which, host),
        "which_bin": lambda exes: next(filter(None, map(host.which, exes)), None),
    }
    return {
        "salt.utils": {**platform, **path, "fopen": fopen},  # where older modules look for them
        "salt.utils.platform": platform,
        "salt.utils.proxy": {"is_proxytype": lambda opts, name: (opts.get("proxy") or {}).get("proxytype") == name},
        "salt.utils.path": {**path, "join": words.path_join, "os_walk": os.walk, "islink": os.path.islink},
        "salt.utils.files": {
            **{each.__name__: each for each in (fopen, flopen, mkstemp, safe_rm, set_umask)},
            "remove": safe_rm,
            "rm_rf": host.files.remove,
            "is_empty": partial(machine.is_empty, host),
            "is_binary": partial(machine.is_bin_file, host),
        },
        "salt.utils.atomicfile": {each.__name__: partial(each, host) for each in (atomic_open, safe_atomic_write)},
        "salt.utils.user": {"get_uid": partial(machine.get_uid, host), "get_user": lambda: host.grains["username"]},
        "salt.utils.network": {
            **{name: partial(call, f"network.{name}") for name in _NETWORK},
            **{name: addresses.FILTERS[name] for name in ("is_ip", "is_ipv4", "is_ipv6", "ipaddr", "ipv4", "ipv6")},
            "get_fqhostname": lambda: host.grains["fqdn"],
        },
        "salt.utils.http": {"query": lambda url, opts=None, **more: call("http.query", url, **more)},
        "salt.modules.file": {"chown": chown},
        "salt._compat": {"ipaddress": ipaddress},
    }


def fopen(file: Data, mode: str = "r", *args: Data, **options: Data) -> Data:
    return open(file, mode, *args, **{**({} if "b" in mode else {"encoding": "utf-8"}), **options})


@contextmanager
def flopen(file: Data, mode: str = "r", *args: Data, **options: Data) -> Iterator[Data]:
    """Open a file and hold its lock, where the platform has such locks."""
    with fopen(file, mode, *args, **options) as stream:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX if stream.writable() else fcntl.LOCK_SH)
        yield stream


@contextmanager
def atomic_open(host: Host, filename: str, mode: str = "w") -> Iterator[Data]:
    buffer = io.BytesIO() if "b" in mode else io.StringIO()
    yield buffer
    contents = buffer.getvalue()
    host.files.replace(filename, Blob.of(contents) if isinstance(contents, str) else Blob(contents))


def safe_atomic_write(host: Host, dst: Data, data: str | bytes, **ignored: Data) -> None:
    host.files.replace(os.fspath(dst), Blob.of(data) if isinstance(data, str) else Blob(data))


def mkstemp(*args: Data, close_fd: bool = True, **options: Data) -> Data:
    import tempfile

    descriptor, path = tempfile.mkstemp(*args, **options)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def safe_rm(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


@contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)
