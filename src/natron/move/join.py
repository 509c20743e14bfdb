"""A host's own part of `natron move enrol`: configure the minion, make its key, and start it on standby."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from natron import config, saltyaml
from natron.config import review
from natron.config.minion import MinionOptions
from natron.drivers import salt_minion, services
from natron.errors import Error
from natron.fleet.keys import Keypair
from natron.host import Host
from natron.host.files import Blob, Files
from natron.host.salt_minion import STANDBY, command_line
from natron.runtime import Session
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import own_folders, private

_FOLDER, _SALTS_FOLDER = "/etc/natron", "/etc/salt"
_SERVICE = "natron.minion" if sys.platform == "darwin" else "natron-minion"


def join(settings: Mapping[str, Data]) -> dict[str, Data]:
    """`settings` are the options that tell natron's minion from Salt's."""
    options, salts = {**settings, "master": _address(settings["master"])}, os.path.abspath(settings["salt_config_dir"])
    if salts == _SALTS_FOLDER:
        del options["salt_config_dir"]
    is_service = salt_minion.runs_as_service(_open([salts], options))
    # Without a service, a minion with a folder of its own may be one of several on this machine.
    folder = _FOLDER if is_service or salts == _SALTS_FOLDER else f"{salts}.natron"
    if folder != _FOLDER:
        options["natron_home"] = os.path.join(folder, "home")
    files = Files()
    files.make_folders(os.path.join(folder, "minion.d"))
    files.replace(os.path.join(folder, "minion.d", "enrolment.conf"), Blob.of(saltyaml.dump(options)), mode=0o644)
    host = _open(config.folders(folder), {})
    review.check(host.options, "minion")
    files.replace(os.path.join(private(host.folders.state), STANDBY), Blob(b""), mode=0o600)
    key = Keypair.at(os.path.join(private(host.folders.state, "minion"), "minion")).public
    if is_service:
        _start_service(host)
    else:
        _start_process(host, folder)
    return {"key": str(key), "is_service": is_service}


def _address(master: Data) -> str:
    """Salt's port is not natron's."""
    if not isinstance(master, str):
        raise Error("Salt's minion has several masters", hint="name natron's with --master")
    return master.partition(":")[0] if master.count(":") == 1 and master.endswith(":4506") else master


def _open(folders: list[str], more: Mapping[str, Data]) -> Host:
    options = config.with_defaults({**config.read(folders, "minion", MinionOptions, Cache(None)), **more})
    return Session(config.Options({**options, "file_roots": {}, "pillar_roots": {}}), own_folders(options.natron_home))


def _start_service(host: Host) -> None:
    # The package's unit is of no use where systemd is installed and does not run.
    if not (host.functions["service.available"](_SERVICE) and services.manager(host, _SERVICE).is_up):
        hint = "the packages have only a systemd unit; add a service that runs `natron minion`, and enrol again"
        raise Error(f"Salt's minion is a service, and there is no service {_SERVICE}", hint=hint)
    salt_minion.control(host, "enable", _SERVICE)
    salt_minion.control(host, "restart", _SERVICE)


def _start_process(host: Host, folder: str) -> None:
    """One that an earlier try has started has that try's configuration, so it is replaced."""
    pid_file, words = os.path.join(host.folders.state, "minion.pid"), ["minion", "-c", folder]
    with suppress(ValueError, ProcessLookupError):
        if command_line(earlier := int(host.files.text(pid_file) or ""))[-3:] == words:
            os.kill(earlier, signal.SIGTERM)
            while command_line(earlier)[-3:] == words:
                time.sleep(0.1)
    logged = ["/bin/sh", "-c", 'exec "$@" >>"$0" 2>&1', os.path.join(host.folders.state, "minion.log")]
    started = host.run(
        [*logged, sys.executable, *["-I"] * sys.flags.isolated, "-m", "natron", *words], cwd="/", background=True
    )
    host.files.replace(pid_file, Blob.of(str(started.pid)), mode=0o600)
