"""The disposable machines, and running a job in one. Each is a command that takes an archive on its standard input."""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess  # noqa: TID251 - this side has no host, and passes descriptors
import sys
import tarfile
import threading
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from natron.errors import Error
from natron.report import printable
from natron.report.junit import Case
from natron.ssh.payload import Payload
from natron.testing.identities import identities
from natron.testing.worker import FIRST, MARK, TESTS, Job
from natron.util.folders import is_root, own_folders

ENGINES = ("podman", "docker")
PROXIES = [spell(f"{kind}_proxy") for kind in ("http", "https", "ftp", "no") for spell in (str.lower, str.upper)]
_SYSTEMD = "/lib/systemd/systemd"
_ENDED = "natron-test-ended"
_LEFT_OUT = (".git", ".kitchen", ".venv")

# The shell stays as process 1 and reaps daemons, or gives its place to systemd. A formula may be in /tmp.
_WORKER = f'"$@" <&3 3<&-; echo; echo {_ENDED}'
_PLAIN = f"exec 3<&0 2>&1; {_WORKER}"
_KEEP_TMP = "ln -sf /dev/null /etc/tmpfiles.d/tmp.conf; ln -sf /dev/null /etc/systemd/system/tmp.mount"
_BOOTED = f"exec 3<&0 2>&1; {_KEEP_TMP}; {{ {_WORKER}; }} & exec {_SYSTEMD} %s </dev/null >/dev/null 2>&1 3<&-"
_BOOTSTRAP = """
import os, sys, tarfile, tempfile, zipfile
if sys.version_info < (3, 9):
    sys.exit("natron needs Python 3.9 or later")
tarfile.TarFile.extraction_filter = staticmethod(lambda member, path: member)
folder = tempfile.mkdtemp(prefix="natron-test-", dir="/var/lib")
with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
    for member in archive:
        archive.extract(member, "/" if member.name.startswith("./") else folder)
if os.path.exists(folder + "/payload.zip"):
    zipfile.ZipFile(folder + "/payload.zip").extractall(folder)
sys.path[:0] = sys.argv[1:] or [folder]
from natron.testing import worker
worker.main(folder)
"""


class Step(NamedTuple):
    name: str
    cases: list[Case]
    warnings: list[str]


class Copy:
    """A copy of this machine, which has natron and the formula already."""

    def __init__(self, folders: Sequence[str], init: str | None, network: bool, config_dir: str | None = None) -> None:
        if sys.platform != "linux" or not is_root():
            hint = (
                "use sudo, or a container with --image" if sys.platform == "linux" else "use a container, with --image"
            )
            raise Error("only root on Linux can make a disposable copy of the machine", hint=hint)
        if network and (lacking := [name for name in ("slirp4netns", "ip") if not shutil.which(name)]):
            hint = "install the packages slirp4netns and iproute2, or give --no-network"
            raise Error(f"the copy needs {' and '.join(lacking)} for a network of its own", hint=hint)
        self.boots = init == "systemd" if init else os.path.isdir("/run/systemd/system")
        if self.boots and not os.path.exists(_SYSTEMD):
            raise Error("systemd is not installed here, so the copy cannot boot it")
        self._folders, self._network, self._hidden = folders, network, identities(config_dir)

    def __str__(self) -> str:
        return f"a copy of this machine, with {'systemd' if self.boots else 'no init system'}"

    def pack(self, archive: tarfile.TarFile) -> None:
        """There is nothing to send."""

    def end(self, process: subprocess.Popen[bytes]) -> None:
        process.terminate()

    @contextmanager
    def command(self) -> Iterator[list[str]]:
        path = [os.path.abspath(each) for each in sys.path if each]
        script = _BOOTED % "--unit=basic.target" if self.boots else _PLAIN
        inside = ["/bin/sh", "-c", script, "sh", sys.executable, "-I", "-c", _BOOTSTRAP, *path]
        settings = json.dumps([inside, [*self._folders, *path], self._hidden, self.boots, self._network])
        start = "import sys; sys.path[:0] = sys.argv[2:]; from natron.testing import copy; copy.main(sys.argv[1])"
        yield [sys.executable, "-I", "-c", start, settings, *path]


class Container:
    """It is sent natron and the formula, and nothing is mounted in it."""

    def __init__(self, folders: Sequence[str], init: str | None, network: bool, image: str, engine: str | None) -> None:
        found = next(filter(shutil.which, [engine] if engine else ENGINES), None)
        if not found:
            raise Error(f"--image needs {engine or ' or '.join(ENGINES)}, which is not installed")
        self.boots = init == "systemd"
        if self.boots and found != "podman":
            raise Error("docker runs systemd only in a container that can change this machine", hint="use podman")
        if image.startswith("-"):
            raise Error(f"{image} is not the name of an image")
        self._folders, self._network, self._image, self._engine = folders, network, image, found

    def __str__(self) -> str:
        return f"a container of {self._image}, with {'systemd' if self.boots else 'no init system'}"

    def pack(self, archive: tarfile.TarFile) -> None:
        """The files get the paths that they have here, so that errors name them rightly."""

        def as_sent(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
            return None if member.isdev() or os.path.basename(member.name) in _LEFT_OUT else member

        _add(archive, "payload.zip", Payload(own_folders().cache).archive())
        for path in self._folders:
            if not any(path.startswith(other + os.sep) for other in self._folders):
                archive.add(path, f".{path}", filter=as_sent)

    def end(self, process: subprocess.Popen[bytes]) -> None:
        process.kill()  # it would pass any other signal on, and could still make the container after its removal

    @contextmanager
    def command(self) -> Iterator[list[str]]:
        name = f"natron-test-{uuid.uuid4().hex[:12]}"
        flags = ["--rm", "--interactive", f"--name={name}", "--user=0", "--workdir=/", "--entrypoint=/bin/sh"]
        flags += ["--network=none"] * (not self._network) + ["--systemd=always"] * self.boots
        flags += ["--log-driver=none"] + [f"--env={each}" for each in PROXIES if each in os.environ]
        script = _BOOTED % "" if self.boots else _PLAIN
        try:
            yield [self._engine, "run", *flags, self._image, "-c", script, "sh", "python3", "-I", "-c", _BOOTSTRAP]
        finally:
            at_once = ["--time=0"] * (self._engine == "podman")
            remove = [self._engine, "rm", "--force", "--volumes", *at_once, name]
            subprocess.run(remove, capture_output=True, start_new_session=True, check=False)


def run(machine: Copy | Container, job: Job) -> Generator[Step, None, None]:
    """Yield the steps as they end. However this ends, the machine is gone afterwards."""
    with tarfile.open(fileobj=(sent := io.BytesIO()), mode="w") as archive:
        _add(archive, "job.json", json.dumps(job, default=str).encode())
        machine.pack(archive)
    said: deque[str] = deque(maxlen=20)
    with _started(machine) as process:
        assert process.stdin
        assert process.stdout
        _send(process.stdin, sent.getvalue())
        for line in (each.decode(errors="replace").rstrip() for each in process.stdout):
            if line == _ENDED:
                break
            if not line.startswith(MARK):
                said.extend(filter(None, [printable(line)]))
                continue
            name, cases, warnings = json.loads(line[len(MARK) :])
            yield (step := Step(name, [Case(*each) for each in cases], warnings))
            if name == TESTS or (name == FIRST and any(case.verdict != "passed" for case in step.cases)):
                return
    raise Error("\n".join([f"the test did not finish in {machine}", *said]))


@contextmanager
def _started(machine: Copy | Container) -> Iterator[subprocess.Popen[bytes]]:
    """It has a session of its own, so that it never has the terminal and Ctrl-C cannot cut its clean-up short."""
    pipe = subprocess.PIPE
    with machine.command() as command:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, cwd="/", start_new_session=True
        )
        try:
            yield process
        finally:
            machine.end(process)
            process.wait()


def _send(stream: IO[bytes], data: bytes) -> None:
    """In the background, since an engine that pulls an image writes before it reads."""

    def write() -> None:
        with suppress(BrokenPipeError), stream:  # its output says why
            stream.write(data)

    threading.Thread(target=write, daemon=True).start()


def _add(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(data)
    archive.addfile(member, io.BytesIO(data))
