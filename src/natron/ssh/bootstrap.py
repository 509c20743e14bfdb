"""The first code to run on a host. It is sent as text in every session, so it can import nothing of ours."""

from __future__ import annotations

import json
import os
import stat
import sys
import time

KEPT_FOR_S = 24 * 3600  # a payload that is not used for so long goes when the next one arrives


def main(digest: str, thin_dir: str | None, fresh: bool, wipe: bool, random: bool) -> None:
    try:
        home = _home(thin_dir, random)
        payload = os.path.join(home, "payload-1", digest)
        if fresh or not os.path.isdir(payload):
            _install(payload, digest)
        os.utime(payload)
    except OSError as error:
        _tell("failed", reason=f"natron cannot be stored on the host: {error}. Name another thin_dir in the roster")
        return
    os.chdir("/")
    sys.path.insert(0, payload)
    try:
        from natron.ssh import agent

        agent.main(home)
    finally:
        if wipe or random:
            _remove(home)
    os._exit(0)  # the controller is waiting, and there is nothing left to tidy


def _home(thin_dir: str | None, random: bool) -> str:
    if random:
        import tempfile

        return tempfile.mkdtemp(prefix="natron-", dir=thin_dir)
    if thin_dir:
        home = os.path.abspath(os.path.join(os.path.expanduser(thin_dir), f"natron-{os.geteuid()}"))
    else:
        home = os.path.expanduser("~/.cache/natron-ssh") if os.geteuid() else "/var/cache/natron-ssh"
    os.makedirs(home, 0o700, exist_ok=True)
    info = os.lstat(home)
    if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.geteuid() or info.st_mode & 0o077:
        raise PermissionError(f"{home} is not a private folder of this user")
    return home


def _install(payload: str, digest: str) -> None:
    import hashlib
    import io
    import zipfile
    from contextlib import suppress

    _tell("payload")
    archive = sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4), "big"))
    if hashlib.sha256(archive).hexdigest() != digest:
        raise OSError("it was damaged on the way")
    draft = f"{payload}.{os.getpid()}"
    zipfile.ZipFile(io.BytesIO(archive)).extractall(draft)
    for other in os.scandir(os.path.dirname(payload)):
        with suppress(FileNotFoundError):  # another session's draft, just put in place
            if other.stat().st_mtime < time.time() - KEPT_FOR_S:
                _remove(other.path)
    if os.path.isdir(payload):  # file by file, as another session may be running from it
        for folder, _, names in os.walk(draft):
            os.makedirs(place := payload + folder[len(draft) :], exist_ok=True)
            for name in names:
                os.replace(os.path.join(folder, name), os.path.join(place, name))
    try:
        os.rename(draft, payload)
    except OSError:
        _remove(draft)
        os.stat(payload)


def _remove(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def _tell(kind: str, **fields: str) -> None:
    data = json.dumps([kind, fields]).encode()
    os.write(1, len(data).to_bytes(4, "big") + data)
