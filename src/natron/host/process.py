"""The one place where programs are started."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypedDict

from natron.errors import Error
from natron.host import read_only, streams
from natron.host.identity import Identity, identity

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from natron.host import Host

GRACE_S = 3.0  # between asking a program to end and killing it
LINGER_S = 0.5  # for the output of what a program left running


class Launch(TypedDict, total=False):
    check: bool  # the default; a non-zero status is an Error
    harmless: bool  # it changes nothing, so a plan may run it and an undo need not mention it
    cwd: str | None
    env: Mapping[str, str] | None  # added to the host's environment
    clean_env: bool  # `env` is all that the program gets
    stdin: str | bytes | None
    user: str | None
    group: str | None
    umask: int | None
    timeout: float | None  # in seconds, with 0 for no limit; running out is an Error
    merge_stderr: bool  # both streams arrive in `stdout`
    background: bool  # return at once, and leave the program running with no input or output
    encoding: str | None  # of the output; UTF-8 by default
    label: str  # names the program in errors, in place of a command line that is long or secret


class Completed(NamedTuple):
    pid: int
    retcode: int
    stdout: str  # bytes that are not UTF-8 survive as surrogates
    stderr: str


class Stopped(Error):
    """A program that we ended, with what it had printed until then."""

    def __init__(self, message: str, done: Completed) -> None:
        super().__init__(message)
        self.done = done


def run(host: Host, argv: Sequence[str], **launch: Unpack[Launch]) -> Completed:
    """On Windows `argv` may be one string, which is then the command line as it is."""
    with read_only.trusted() if launch.get("harmless") else nullcontext():
        return _run(host, argv, launch)


def _run(host: Host, argv: Sequence[str], launch: Launch) -> Completed:
    label = launch.get("label") or (argv if isinstance(argv, str) else shlex.join(argv))
    child = _start(host, argv, launch)
    if launch.get("background"):
        child.returncode = 0  # nobody will wait for it, and Popen would complain of that
        return Completed(child.pid, 0, "", "")
    outputs = [streams.Output(pipe, lambda: _kill(child)) for pipe in (child.stdout, child.stderr)]
    if child.stdin:
        threading.Thread(target=_feed, args=(child.stdin, launch["stdin"]), daemon=True).start()
    fault, timeout, started = None, launch.get("timeout") or None, time.monotonic()

    def seconds_left() -> float | None:
        return timeout and max(started + timeout - time.monotonic(), 0)

    try:
        streams.read(outputs, lambda: child.poll() is None and seconds_left() != 0)
        child.wait(seconds_left())
    except subprocess.TimeoutExpired:
        fault = f"timed out after {timeout:g} seconds"
    finally:
        if child.returncode is None:  # a timeout, or Ctrl-C
            _end(child)
    deadline = time.monotonic() + LINGER_S
    stdout, stderr = (
        output.finish(deadline).decode(launch.get("encoding") or "utf-8", "surrogateescape") for output in outputs
    )
    for pipe in (child.stdout, child.stderr):
        if pipe and not pipe.closed:
            _drain(pipe)
    done = Completed(child.pid, child.returncode, stdout, stderr)
    printed = max(output.size for output in outputs)
    if fault or printed > streams.MOST_BYTES:
        raise Stopped(f"{label} {fault or f'was ended after {streams.MOST_BYTES >> 20} MiB of output'}", done)
    if any(output.dropped for output in outputs):
        kept = f"only the first and last {streams.KEPT_BYTES >> 20} MiB are kept"
        host.warn(f"{label} printed {printed >> 20} MiB; {kept}")
    if done.retcode and launch.get("check", True):
        raise Error(f"{label} exited with {done.retcode}: {(stderr.strip() or stdout).strip()}")
    return done


def _start(host: Host, argv: Sequence[str], launch: Launch) -> subprocess.Popen[bytes]:
    account = identity(launch.get("user"), launch.get("group"))
    env = {} if launch.get("clean_env") else host.environment.current(launch.get("user"))
    for name, value in (launch.get("env") or {}).items():
        env[name.upper() if sys.platform == "win32" else name] = value
    cwd = launch.get("cwd")
    if cwd and not os.path.isdir(cwd):
        raise Error(f"the working directory {cwd} does not exist")
    if not argv:
        raise Error("the command is empty")
    output = subprocess.DEVNULL if launch.get("background") else subprocess.PIPE
    try:
        return subprocess.Popen(
            cwd=cwd or None,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE if launch.get("stdin") and not launch.get("background") else subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT if launch.get("merge_stderr") else output,
            **_platform_options(argv, env, account, launch.get("umask")),
        )
    except (OSError, ValueError) as error:
        program = getattr(error, "filename", None) or (argv if isinstance(argv, str) else argv[0])
        raise Error(f"cannot run {program}: {getattr(error, 'strerror', error)}") from None


def _platform_options(
    argv: Sequence[str], env: Mapping[str, str], account: Identity | None, umask: int | None
) -> dict[str, Any]:
    if sys.platform == "win32":
        import shutil

        if not isinstance(argv, str):  # Windows would search our own Path, not the child's
            argv = [shutil.which(argv[0], path=env.get("PATH")) or argv[0], *argv[1:]]
        return {"args": argv, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    # A session of its own lets us end all that it starts, and keeps it from prompting on our terminal.
    options = {"args": argv, "start_new_session": True, "umask": -1 if umask is None else umask}
    if account and (account.uid, account.gid) != (os.geteuid(), os.getegid()):
        options.update(user=account.uid, group=account.gid, extra_groups=account.groups())
    return options


def _feed(pipe: IO[bytes], data: str | bytes) -> None:
    rest = memoryview(data.encode(errors="surrogateescape") if isinstance(data, str) else data)
    with suppress(OSError), pipe:  # a program need not read its input
        while rest:
            rest = rest[pipe.write(rest) :]


def _drain(pipe: IO[bytes]) -> None:
    """A daemon holds the pipe. It would die of its next write once we are gone, unless someone reads on."""
    if sys.platform != "win32":
        nowhere = subprocess.DEVNULL
        cat = subprocess.Popen(
            ["/bin/cat"], stdin=pipe, stdout=nowhere, stderr=nowhere, cwd="/", start_new_session=True
        )
        cat.returncode = 0


def _end(child: subprocess.Popen[bytes]) -> None:
    try:
        if sys.platform != "win32":
            with suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGTERM)
                child.wait(GRACE_S)
    finally:
        _kill(child)
        child.wait()


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/f", "/t", "/pid", str(child.pid)], capture_output=True)
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
