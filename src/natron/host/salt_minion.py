"""Salt's minion on this host: whether it is in charge, and which jobs it has in hand."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from natron.util.data import Data

SERVICES = ("salt-minion", "venv-salt-minion")
STANDBY = "standby"  # a file in natron's state folder, from `natron move enrol` until `switch`
_AUTO_START = 2
# Salt keeps a msgpack map for each job. Only its `pid`, and whether `fun` is a state function, matter here.
_PID = rb"(?s)\xa3pid([\x01-\x7f]|\xcc.|\xcd..|\xce....)"
_IS_STATE_RUN = rb"(?s)\xa3fun(?:[\xa0-\xbf]|\xd9.)state\."


def salt_path(options: Mapping[str, Data], option: str, usual: str) -> str:
    """Return a path of Salt's configuration, which lies below `root_dir` even if it is absolute."""
    path, root = str(options.get(option) or usual), os.path.join(options.get("root_dir") or os.sep, "")
    return path if path.startswith(root) else os.path.join(root, path.lstrip("/"))


def pid(options: Mapping[str, Data], daemon: str = "minion") -> int | None:
    """Return the daemon's process, if it is running."""
    try:
        with open(salt_path(options, "pidfile", f"/var/run/salt-{daemon}.pid"), "rb") as stream:
            found = int(stream.read())
    except (OSError, ValueError):
        return None
    return found if is_salt(found) else None


def in_charge(options: Mapping[str, Data], state: str) -> str | None:
    """Say why this host is still Salt's, if it is. One that starts at boot counts, as natron's may start first."""
    if os.path.exists(os.path.join(state, STANDBY)):
        return "this host has not been switched from Salt"
    if pid(options):
        return "Salt's minion is running"
    return next((f"the service {name} is enabled" for name in SERVICES if starts_at_boot(name)), None)


def starts_at_boot(service: str) -> bool:
    if sys.platform == "win32":
        import winreg

        path = rf"SYSTEM\CurrentControlSet\Services\{service}"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            return bool(winreg.QueryValueEx(key, "Start")[0] == _AUTO_START)
    return os.path.isfile(f"/etc/systemd/system/multi-user.target.wants/{service}.service")


def is_salt(process: int) -> bool:
    """The files that name a process outlast it, and its number may be another's by now."""
    if sys.platform == "linux":
        return any("salt" in word for word in command_line(process))
    if sys.platform != "win32" and process > 0:
        with suppress(OSError):
            os.kill(process, 0)
            return True
    return False


def command_line(process: int) -> list[str]:
    try:
        with open(f"/proc/{process}/cmdline", "rb") as stream:
            return os.fsdecode(stream.read()).rstrip("\0").split("\0")
    except OSError:
        return []


def ancestors(process: int) -> Iterator[int]:
    with suppress(OSError):
        while process > 1:
            with open(f"/proc/{process}/stat", "rb") as stream:
                yield (process := int(stream.read().rpartition(b")")[2].split()[1]))


def jobs(options: Mapping[str, Data], *, only_states: bool) -> list[str]:
    """Return the IDs of Salt's running jobs, but for one that has itself started this process."""
    try:
        names = sorted(os.listdir(folder := _jobs_folder(options)))
    except OSError:
        return []
    return [name for name in names if name != _own_jid() and _is_running(os.path.join(folder, name), only_states)]


@contextmanager
def told_of_run(options: Mapping[str, Data]) -> Iterator[None]:
    """Have a running minion see a state run among its jobs, so that it refuses or queues its own."""
    if not pid(options) or not os.access(folder := _jobs_folder(options), os.W_OK):
        yield
        return
    # Salt believes only in a process with "salt" in its command line. This one ends with its input, and so with us.
    path, (reader, writer) = os.path.join(folder, _own_jid()), os.pipe()
    words = ["sh", "-c", "read _", "natron holds off salt"]
    witness = os.posix_spawn("/bin/sh", words, {}, file_actions=[(os.POSIX_SPAWN_DUP2, reader, 0)])
    try:
        with suppress(OSError):  # a full disk must not keep a run from freeing it
            _write_job(path, witness)
        yield
    finally:
        with suppress(OSError):
            os.unlink(path)
        with suppress(OSError):
            os.write(writer, b"\n")
            os.waitpid(witness, 0)
        os.close(reader)
        os.close(writer)


def _write_job(path: str, process: int) -> None:
    texts = ("fun", "state.apply (natron)", "jid", os.path.basename(path), "tgt", "", "pid")
    packed = b"".join(bytes([0xA0 + len(text)]) + text.encode() for text in texts)
    draft = f"{os.path.dirname(path)}.{os.getpid()}"  # Salt deletes a job that it cannot read
    with open(draft, "wb") as stream:
        stream.write(b"\x85" + packed + b"\xce" + process.to_bytes(4, "big") + b"\xa3arg\x90")
    os.replace(draft, path)


def _own_jid() -> str:
    """It is older than any of Salt's, since a queued run waits only for older ones."""
    return f"19700101{os.getpid():012}"


def _jobs_folder(options: Mapping[str, Data]) -> str:
    return os.path.join(salt_path(options, "cachedir", "/var/cache/salt/minion"), "proc")


def _is_running(path: str, only_states: bool) -> bool:
    import re

    try:
        with open(path, "rb") as stream:
            record = stream.read()
    except OSError:
        return False
    if only_states and not re.search(_IS_STATE_RUN, record):
        return False
    processes = {int.from_bytes(packed[1:] or packed, "big") for packed in re.findall(_PID, record)}
    return any(map(is_salt, processes.difference(ancestors(os.getpid()))))
