"""systemd, running or only installed."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence

from natron.drivers.services import Manager, Timeouts, manager, wait_until
from natron.drivers.services.survey import FIRST_MOMENTS_S, STATUS, Survey, properties
from natron.errors import Error
from natron.facts import system
from natron.host import Host

UNIT_KINDS = ("service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice", "scope")
# What `systemctl is-enabled` prints, but for alias and indirect. None: it is not for `systemctl enable` to change.
ENABLEMENT = {
    "enabled": True,
    **dict.fromkeys(("enabled-runtime", "linked", "linked-runtime", "transient"), False),  # none lasts through a boot
    **dict.fromkeys(("disabled", "masked", "masked-runtime", "bad", "not-found", ""), False),
    **dict.fromkeys(("static", "generated"), None),
}
RUNNING = ("active", "reloading", "refreshing")
STOPPED = ("inactive", "failed", "maintenance")
UNIT_FOLDERS = tuple(f"{root}/systemd/system" for root in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"))


def unit_name(name: str) -> str:
    return name if name.rpartition(".")[2] in UNIT_KINDS and "." in name else f"{name}.service"


def systemd(host: Host) -> Systemd:
    """Return the manager for what only systemd can do."""
    if not host.which("systemctl"):
        raise Error("this needs systemd, which is not installed")
    found = manager(host)
    return found if isinstance(found, Systemd) else Systemd(host, Timeouts())


def _files_at_reload(host: Host) -> list[tuple[str, int, int]]:
    """Through `host.once`: the unit files as this run last had systemd read them."""
    return []


class Systemd(Manager):
    def __init__(self, host: Host, timeouts: Timeouts) -> None:
        super().__init__(host, timeouts)
        self.is_up = host.once(system.init)["init"] == "systemd"
        self.expect([])

    def expect(self, names: Sequence[str]) -> None:
        self._survey = Survey(self.host, [unit_name(name) for name in names if self.is_up])

    def unit_files(self) -> dict[str, str]:
        rows = map(str.split, self._systemctl("list-unit-files", "--no-legend", "--full").splitlines())
        return {row[0].removesuffix(".service"): row[1] for row in rows if len(row) > 1}

    def names(self) -> list[str]:
        return sorted(self.unit_files())

    def running(self) -> list[str]:
        listed = self._systemctl("list-units", "--no-legend", "--full", "--plain", "--state=running")
        return sorted(row.split()[0].removesuffix(".service") for row in listed.splitlines() if row.strip())

    def show(self, name: str, *wanted: str) -> dict[str, str]:
        return properties(self._systemctl("show", *(f"--property={each}" for each in wanted), "--", unit_name(name)))

    def exists(self, name: str) -> bool:
        if self._has_status(name):
            unit = self._status(name)
            if unit["LoadState"] != "not-found" or unit["ActiveState"] not in STOPPED:  # it may outlive its file
                return True
        # systemd remembers that a unit was not found, and sees a new init script only after a reload.
        return self._enablement(name) not in ("", "not-found") or self.host.files.is_file(f"/etc/init.d/{name}")

    def is_running(self, name: str) -> bool:
        if not self.is_up:
            return False
        unit = self._status_after(name, "activating", "deactivating")
        if unit["ActiveState"] not in RUNNING:
            return False
        # One that keeps crashing is active between its crashes, so a young one has to stay up for a while.
        trial = FIRST_MOMENTS_S if unit.get("Type") in ("simple", "exec", "idle") else 0
        trial = self.timeouts.wait if int(unit.get("NRestarts") or 0) else min(trial, self.timeouts.wait)
        left = min(trial, int(unit["ActiveEnterTimestampMonotonic"]) / 1e6 + trial - time.monotonic())

        def fell() -> bool:
            now = self._status(name)
            return now["ActiveState"] not in RUNNING or now.get("NRestarts") != unit.get("NRestarts")

        return left <= 0 or not wait_until(fell, left)

    def is_stopped(self, name: str) -> bool:
        return not self.is_up or self._status_after(name, "deactivating")["ActiveState"] in STOPPED

    def real_name(self, name: str) -> str:
        file = self._file(name)
        target = os.path.basename(self.host.files.resolve(file)) if file else ""
        if target in ("", "null", os.path.basename(file)) or not self._file(target):
            return name
        instance = unit_name(name).rpartition(".")[0].partition("@")[2]
        return target.replace("@.", f"@{instance}.").removesuffix(".service")

    def is_enabled(self, name: str) -> bool | None:
        verdicts = self._verdicts(name)
        return all(verdicts) if verdicts else None

    def is_disabled(self, name: str) -> bool | None:
        if verdicts := self._verdicts(name):
            return not any(verdicts)
        wanters = " ".join(self.show(name, "WantedBy", "RequiredBy").values()) if self._has_status(name) else ""
        if targets := [unit for unit in wanters.split() if unit.endswith(".target") and self.is_running(unit)]:
            raise Error(f"{name} cannot be disabled, and {targets[0]} starts it", hint="use service.masked")
        return None

    def _verdicts(self, name: str, seen: tuple[str, ...] = ()) -> list[bool]:
        """Return whether each unit that `systemctl enable` would act on is enabled."""
        name = self.real_name(name)
        state = self._enablement(name)
        if state not in ("indirect", "alias"):
            if state not in ENABLEMENT:
                raise Error(f"systemd says that {name} is {state}, which natron does not know")
            return [] if (verdict := ENABLEMENT[state]) is None else [verdict]
        install = self._install_section(name)
        if any(map(install.get, ("WantedBy", "RequiredBy", "UpheldBy", "Alias"))):
            return [False]  # only another name or instance of it is linked
        others = [unit for unit in install.get("Also", ()) if unit not in seen]
        return [verdict for unit in others for verdict in self._verdicts(unit, (*seen, unit_name(name)))]

    def _install_section(self, name: str) -> dict[str, list[str]]:
        files, unit = self.host.files, unit_name(name)
        folders = [f"{folder}/{unit}.d" for folder in reversed(UNIT_FOLDERS)]
        drop_ins = {each: f"{folder}/{each}" for folder in folders for each in files.names(folder)}
        stem, _, instance = unit.rpartition(".")[0].partition("@")
        settings: dict[str, list[str]] = {}
        for path in (self._file(name), *(drop_ins[each] for each in sorted(drop_ins) if each.endswith(".conf"))):
            text = re.sub(r"\\\r?\n", " ", files.text(path) or "")
            for section in re.findall(r"(?ms)^\s*\[Install\](.*?)(?=^\s*\[|\Z)", text):
                for key, value in re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=(.*)", section):
                    words = value.replace("%i", instance).replace("%p", stem).replace("%N", unit.rpartition(".")[0])
                    settings[key] = [*settings.get(key, ()), *words.split()] if words.strip() else []
        return settings

    def _file(self, name: str) -> str:
        """Return the file that defines a unit, which for an instance may be its template's."""
        units = dict.fromkeys([unit_name(name), re.sub(r"@.*\.", "@.", unit_name(name))])
        paths = (f"{folder}/{unit}" for unit in units for folder in UNIT_FOLDERS)
        return next((path for path in paths if self.host.files.exists(path)), "")

    def _has_status(self, name: str) -> bool:
        return self.is_up and "@." not in unit_name(name)  # a template has none

    def _status_after(self, name: str, *passing: str) -> dict[str, str]:
        unit: dict[str, str] = {}

        def settled() -> bool:
            unit.update(self._status(name))
            return unit["ActiveState"] not in passing

        wait_until(settled, self.timeouts.wait)
        return unit

    def _status(self, name: str) -> dict[str, str]:
        return self._survey.status(unit_name(name)) or self.show(name, *STATUS)

    def start(self, name: str) -> None:
        self._control("start", name)

    def stop(self, name: str) -> None:
        self._control("stop", name)

    def restart(self, name: str) -> None:
        self._control("restart", name)

    def reload(self, name: str) -> None:
        self._control("reload", name)

    def force_reload(self, name: str) -> None:
        self._control("force-reload", name)

    def set_enabled(self, name: str, enabled: bool) -> None:
        name = self.real_name(name)
        file = self._file(name)
        target = self.host.files.link_target(file) if file.startswith(UNIT_FOLDERS[0]) else None
        self._act("enable" if enabled else "disable", "--", unit_name(name))
        if target and not self.host.files.exists(file, follow=False):  # `disable` also unlinks a linked unit's file
            self.host.files.symlink(file, target)
            self.reload_units()

    def is_masked(self, name: str, runtime: bool) -> bool:
        path = f"{'/run' if runtime else '/etc'}/systemd/system/{unit_name(name)}"
        return self.host.files.link_target(path) == "/dev/null"

    def set_masked(self, name: str, masked: bool, runtime: bool) -> None:
        self._act("mask" if masked else "unmask", *(["--runtime"] if runtime else []), "--", unit_name(name))

    def reload_units(self) -> None:
        if self.is_up:
            stamps = self._stamps()
            self._act("daemon-reload")
            self.host.once(_files_at_reload)[:] = stamps

    def _stamps(self) -> list[tuple[str, int, int]]:
        entries = (entry for folder in UNIT_FOLDERS for entry in self.host.files.walk(folder))
        return [(path, info.st_ino, info.st_ctime_ns) for path, info in entries]

    def _control(self, verb: str, name: str) -> None:
        if not self.is_up:
            raise Error(f"cannot {verb} {name}: systemd is not running")
        unit = self.show(name, "LoadState", "NeedDaemonReload", "ActiveState", "SubState")
        # NeedDaemonReload misses a first drop-in and an overriding file. Only root may reload just in case.
        is_unsure = os.geteuid() == 0 and self.host.once(_files_at_reload) != self._stamps()
        if is_unsure or unit["NeedDaemonReload"] == "yes" or unit["LoadState"] != "loaded":
            self.reload_units()
        if verb in ("start", "restart") and unit["ActiveState"] == "failed":
            self.host.run(["systemctl", "reset-failed", "--", unit_name(name)], check=False)  # lifts the start limit
        if verb == "start" and unit["SubState"].startswith("auto-restart"):
            verb = "restart"  # a start would wait out RestartSec
        try:
            self._act(verb, *(["--no-block"] if self.timeouts.no_block else []), "--", unit_name(name))
        except Error as error:
            masked = "masked" in error.message
            error.hint = "set `unmask: true`" if masked else f"see why with: journalctl -u {unit_name(name)}"
            raise

    def _enablement(self, name: str) -> str:
        if known := self._survey.enablement(unit_name(name), self._file(name)):
            return known
        done = self.host.run(["systemctl", "is-enabled", "--", unit_name(name)], check=False)
        return done.stdout.strip().rpartition("\n")[2]

    def _act(self, *words: str) -> None:
        self.expect([])
        self._systemctl(*words)

    def _systemctl(self, *words: str) -> str:
        return self.host.run(["systemctl", "--no-pager", "--no-ask-password", *words]).stdout
