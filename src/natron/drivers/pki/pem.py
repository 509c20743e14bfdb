"""What a reference to a key or certificate stands for, and the PEM text that holds such things."""

from __future__ import annotations

import base64
import os
import re
from contextlib import suppress
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)
_HEADER = re.compile(r"(?:Proc-Type|DEK-Info): *\S+")
_LONGEST_PATH = 1024


class Absent(Error):
    """A file that an earlier state may yet make, or make anew."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} does not exist")
        self.path = path


class Block(NamedTuple):
    kind: str
    text: str


def to_be_renewed(host: Host) -> set[str]:
    """Through `host.once`: the files whose next contents a dry run cannot know, so that it must not go by the old."""
    return set()


def contents(host: Host, reference: Data) -> bytes:
    """Read a path, or take PEM, an OpenSSH line, hexadecimal digits or base64."""
    if isinstance(reference, bytes):
        return reference
    if not isinstance(reference, str):
        raise Error("a key or certificate is given as a path or as text")
    if is_path(host, reference):
        is_outdated = host.current.unsettled and host.files.resolve(reference) in host.once(to_be_renewed)
        if not is_outdated and (blob := host.files.blob(reference)):
            return blob.read()
        raise Absent(reference)
    packed = "".join(reference.removeprefix("b64:").split())
    with suppress(ValueError):
        return bytes.fromhex(packed)
    with suppress(ValueError):
        return base64.b64decode(packed, validate=True)
    return reference.encode(errors="replace")


def is_path(host: Host, reference: Data) -> bool:
    if not isinstance(reference, str) or len(reference) > _LONGEST_PATH or re.search("-----|[\0\n]", reference):
        return False
    with suppress(OSError):  # base64 may be too long for a file's name
        return os.path.isabs(reference) or host.files.is_file(reference)
    return False


def named(host: Host, reference: Data) -> str:
    """Name a reference in a message. Text may be a private key, so it is never quoted."""
    return str(reference) if is_path(host, reference) else "the given text"


def blocks(data: bytes | str) -> list[Block]:
    """Return the entries, whatever YAML or an editor has done to their white space."""
    text = data.decode(errors="replace") if isinstance(data, bytes) else data
    found = []
    for kind, body in _BLOCK.findall(text.replace("\\r", "").replace("\\n", "\n")):
        headers = _HEADER.findall(body)
        lines = re.findall(".{1,64}", "".join(_HEADER.sub("", body).split()))
        lines = [f"-----BEGIN {kind}-----", *headers, *[""] * bool(headers), *lines, f"-----END {kind}-----", ""]
        found.append(Block(kind, "\n".join(lines)))
    return found


def of_kind(data: bytes, ending: str) -> list[bytes]:
    return [block.text.encode() for block in blocks(data) if block.kind.endswith(ending)]


def entry(host: Host, reference: Data, kind: str | None = None) -> str:
    """Return the entries in good form: all, or the first of a kind, which is a pattern."""
    found = [block.text for block in blocks(contents(host, reference)) if re.fullmatch(kind or ".*", block.kind)]
    if not found:
        raise Error(f"{named(host, reference)} holds no {kind or 'entry'} in PEM form")
    return found[0] if kind else "".join(found)


def companions(data: bytes) -> bytes:
    """Return what servers keep in one file with a certificate, and must outlast its renewal."""
    return b"".join([*of_kind(data, "PRIVATE KEY"), *of_kind(data, "DH PARAMETERS")])


def returned(data: bytes, *, raw: bool = False) -> str | bytes:
    """Return an encoding as a function does: PEM as text, and binary as base64."""
    return data if raw else (data if data.startswith(b"-----") else base64.b64encode(data)).decode()
