"""Send a file to the master, in parts that any of several masters can take."""

from __future__ import annotations

import hashlib
import os
import re
from itertools import count

from natron.errors import Error
from natron.host import Host

_PART = 192 << 10


def push(host: Host, file: str, place: str) -> None:
    """`place` is its path in this minion's folder on the master."""
    if not host.master:
        raise Error("this host has no master")
    parts = [part for part in re.split(r"[/\\]" if os.name == "nt" else "/", os.path.splitdrive(place)[1]) if part]
    if not parts or {".", ".."} & set(parts):
        raise Error(f"{place} cannot name a file on the master", hint="give a path without . and ..")
    if not (blob := host.files.blob(file)):
        raise Error(f"{file} is not a regular file")
    host.executor.leaving_files()
    left = blob.size()  # a log may grow meanwhile
    host.master.ask("may_push", path=parts, size=left)
    name, digest, size = os.urandom(16).hex(), hashlib.sha256(), 0
    with open(blob.path, "rb") as stream:
        for index in count():
            if not (data := stream.read(min(_PART, left - size))):
                break
            host.master.ask("upload", name=name, index=index, data=data)
            digest.update(data)
            size += len(data)
    host.master.ask("push", path=parts, size=size, name=name, digest=digest.hexdigest())
