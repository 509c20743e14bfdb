"""Stop Salt's minion for good, and start it again the way it was running."""

from __future__ import annotations

import json
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from natron import config
from natron.errors import Error, Where
from natron.host import Host, salt_minion
from natron.host.files import Blob

FORMAT = 1
FILE = "salt-minion.json"
_SERVICES = (*salt_minion.SERVICES, "com.saltstack.salt.minion")
_CHANGE_S = 120  # to stop or to start
_FORKS_S = 10


class Setup(NamedTuple):
    """How Salt's minion was run: as a service, or else by a command."""

    service: str = ""
    was_enabled: bool = False
    command: tuple[str, ...] = ()


def service(host: Host) -> str:
    """Return the name of the minion's service, if it has one. A second minion, with a folder of its own, has not."""
    if host.options.salt_config_dir:
        groups = host.files.text(f"/proc/{salt_minion.pid(host.options)}/cgroup") or ""
        return next((name for name in _SERVICES if f"/{name}.service" in groups), "")
    with suppress(Error):  # with no init system
        return next((name for name in _SERVICES if host.functions["service.available"](name)), "")
    return ""


def runs_as_service(host: Host) -> bool:
    """In a container, Salt's package brings a service that nothing runs."""
    with suppress(Error):
        return bool((name := service(host)) and host.functions["service.status"](name))
    return False


def control(host: Host, verb: str, name: str) -> None:
    """Call a function of `service`, which may answer False for a failure."""
    if host.functions[f"service.{verb}"](name) is False:
        raise Error(f"cannot {verb} the service {name}")


def await_jobs(host: Host, seconds: float) -> None:
    """Later jobs are not waited for, since a busy schedule may never leave a gap."""
    running = partial(salt_minion.jobs, host.options, only_states=False)
    first = set(running())
    if not _until(lambda: first.isdisjoint(running()), seconds):
        left = ", ".join(sorted(first.intersection(running())))
        raise Error(f"Salt's minion is still running {left}", hint="try again later, or wait for longer")


def stop(host: Host) -> float:
    """Return when it ended. Its service is masked too, since trees often have a state that starts it."""
    if not (setup := _setup(host)):
        return time.time()
    title = _title(salt_minion.pid(host.options) or 0)
    host.files.replace(_path(host), Blob.of(json.dumps({"format": FORMAT, **setup._asdict()})), mode=0o600)
    if setup.service:
        control(host, "disable", setup.service)
        if not setup.command:
            control(host, "stop", setup.service)
        with suppress(Error):  # only systemd masks, and not a unit of the administrator's own
            host.functions["service.mask"](setup.service)
    if process := salt_minion.pid(host.options):
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGTERM)
    if not _until(lambda: not salt_minion.pid(host.options), _CHANGE_S):
        raise Error("Salt's minion does not stop, or something starts it again")
    stopped = time.time()
    # Its schedule runs to the last, and a job that has just been forked does not yet show as one.
    _until(lambda: not title or not any(each.startswith(title) for each in _titles()), _FORKS_S)
    return stopped


def start(host: Host) -> None:
    """One that was stopped by hand is started as its service."""
    if not (stored := _stored(host)) and _is_running(host):
        return
    setup = stored or Setup(service(host), was_enabled=True)
    if setup.service:
        with suppress(Error):
            host.functions["service.unmask"](setup.service)
        if setup.was_enabled:
            control(host, "enable", setup.service)
    if not _is_running(host):
        if setup.command:
            host.run(setup.command, cwd="/", background=True)
        elif setup.service:
            control(host, "start", setup.service)
        else:
            raise Error("Salt's minion has no service here", hint="start it by hand; natron's then stands by")
    if not _until(lambda: _is_running(host), _CHANGE_S):
        raise Error("Salt's minion does not start", hint="its log says why")
    if stored:
        host.files.remove(_path(host))


def was_stopped(host: Host) -> bool:
    return host.files.exists(_path(host))


def _is_running(host: Host) -> bool:
    return runs_as_service(host) if os.name == "nt" else bool(salt_minion.pid(host.options))


def _setup(host: Host) -> Setup | None:
    name, process = service(host), salt_minion.pid(host.options)
    is_enabled = bool(name and host.functions["service.enabled"](name))
    if not process and not is_enabled:
        return None
    if not process or runs_as_service(host):
        return Setup(name, is_enabled)
    if process == 1 or (1 in salt_minion.ancestors(process) and any(_program(1))):
        raise Error("Salt's minion is process 1 here, so to stop it would end the container")
    if not (program := tuple(_program(process))):
        raise Error(f"process {process} is not the program salt-minion, so it could not be started again")
    return Setup(name, is_enabled, (*program, "-c", config.salt_folder(host.options) or "/etc/salt", "-d"))


def _program(process: int) -> Iterator[str]:
    """Yield the interpreter and the script."""
    words = _title(process).split()
    if last := next((at + 1 for at, word in enumerate(words[:3]) if word.endswith("salt-minion")), None):
        yield from (os.path.join(os.readlink(f"/proc/{process}/cwd"), it) if "/" in it else it for it in words[:last])


def _title(process: int) -> str:
    """Salt rewrites its command line into one text, to which each of its forks adds some words."""
    return " ".join(salt_minion.command_line(process)).strip()


def _titles() -> Iterator[str]:
    return (_title(int(name)) for name in os.listdir("/proc") if name.isdigit())


def _stored(host: Host) -> Setup | None:
    if (text := host.files.text(_path(host))) is None:
        return None
    with suppress(ValueError, KeyError, TypeError):
        if (stored := json.loads(text))["format"] == FORMAT:
            return Setup(stored["service"], stored["was_enabled"], tuple(stored["command"]))
    raise Error("this file is damaged, or from a later release", where=Where(_path(host)))


def _path(host: Host) -> str:
    return os.path.join(host.folders.state, FILE)


def _until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return holds
