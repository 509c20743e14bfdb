"""The attributes of the kernel's objects, in /sys."""

from __future__ import annotations

import os
import re
import stat

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

ROOT = "/sys"


def path_of(key: str) -> str:
    path = os.path.normpath(f"{ROOT}/{key.removeprefix(f'{ROOT}/')}")
    if not f"{path}/".startswith(f"{ROOT}/"):
        raise Error(f"{key} is outside {ROOT}")
    return path


def as_text(value: Data) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def current(host: Host, key: str) -> str:
    """Return an attribute; of a list such as `always [madvise] never`, the word that is chosen."""
    if (text := host.files.text(path_of(key))) is None:
        raise Error(f"{path_of(key)} is not an attribute")
    chosen = re.findall(r"(?<!\S)\[(\S+)\](?!\S)", text)
    return chosen[0] if len(chosen) == 1 and text.count("\n") <= 1 else text.strip()


def agrees(have: str, wanted: str) -> bool:
    flags = {"Y": "1", "N": "0", "y": "1", "n": "0"}  # a module's switch takes a digit and shows a letter
    return flags.get(have, have).split() == flags.get(wanted, wanted).split()


def write(host: Host, key: str, value: Data) -> bool:
    """Write an attribute.

    Example: block/sda/queue/scheduler none
    """
    host.executor.leaving_files()
    try:
        with open(os.open(path_of(key), os.O_WRONLY), "wb", buffering=0) as attribute:
            attribute.write(f"{as_text(value)}\n".encode())
    except OSError as error:
        raise Error(f"{path_of(key)} did not take {value}: {error.strerror}") from None
    return True


def read(host: Host, key: Data, root: str = "") -> Data:
    """Return an attribute, all those below a folder, or those of a list. One that cannot be read is false.

    root: The folder that the keys are in.
    Example: class/net/eth0/statistics
    """
    if isinstance(key, list):
        return {each: read(host, each, root) for each in key}
    path = path_of(os.path.join(root, str(key)))
    if host.files.is_dir(path):
        names = [name for name in host.files.names(path) if host.files.link_target(f"{path}/{name}") is None]
        return {name: value for name in names if (value := read(host, name, path)) is not False}
    try:
        text = current(host, path)
    except (Error, OSError):
        return False
    return (
        int(text) if re.fullmatch(r"-?\d{1,30}", text) else float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text
    )


def target(host: Host, key: str, full: bool = True) -> str | bool:
    """Return where a link leads, or false if nothing is there.

    full: The whole path, and not its last part.
    Example: class/net/eth0
    """
    real = host.files.resolve(path_of(key))
    return host.files.exists(real) and (real if full else os.path.basename(real))


def attr(host: Host, key: str, value: Data = None) -> Data:
    """Read an attribute, or write it if a value is given. A folder gives its real path.

    Example: block/sda/queue/logical_block_size
    """
    if value is not None:
        return write(host, key, value)
    return target(host, key) if host.files.is_dir(path_of(key)) else read(host, key)


def interfaces(host: Host, root: str) -> dict[str, list[str]]:
    """Return the attributes below a folder, by whether they can be read, written or both.

    Example: block/sda/queue
    """
    folder = host.files.resolve(path_of(root))
    found: dict[str, list[str]] = {"r": [], "w": [], "rw": []}
    for path, info in host.files.walk(folder):
        if stat.S_ISREG(info.st_mode) and (
            access := "r" * bool(info.st_mode & 0o444) + "w" * bool(info.st_mode & 0o222)
        ):
            found[access].append(os.path.relpath(path, folder))
    return found
