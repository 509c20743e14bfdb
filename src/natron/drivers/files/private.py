"""Write what a function has made, which may be a private key or a decrypted secret."""

from __future__ import annotations

import os
import stat

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob


def closed_mode(info: os.stat_result | None) -> int:
    """Return the mode for a secret. A file that others could not read keeps its own, since a group may need it."""
    mode = stat.S_IMODE(info.st_mode) if info and stat.S_ISREG(info.st_mode) else 0o666
    return 0o600 if mode & 0o007 else mode


def write_output(host: Host, path: str, data: bytes, *, private: bool = False) -> None:
    path = host.files.follow(os.path.abspath(path))
    info = host.files.stat(path)
    if not host.files.is_dir(folder := os.path.dirname(path)):
        raise Error(f"the folder {folder} does not exist")
    if info and not stat.S_ISREG(info.st_mode):
        raise Error(f"{path} is not a regular file")
    host.files.replace(path, Blob(data), mode=closed_mode(info) if private else None)
