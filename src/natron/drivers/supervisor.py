"""Supervisor's programs, through supervisorctl."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.drivers.services import wait_until
from natron.drivers.words import operand
from natron.errors import Error
from natron.host import Host

UP = ("RUNNING", "STARTING")
AT_REST = ("STOPPED", "EXITED", "FATAL")
PATIENCE_S = 120
_FAULT = r"(?m)(^|: )ERROR\b(?! \((not running|already started)\))"
_STATUS = r"(?m)^(\S+) +(STOPPED|STARTING|RUNNING|BACKOFF|STOPPING|EXITED|FATAL|UNKNOWN)\b *(.*)"


class Unreachable(Error):
    """supervisord does not answer."""


class Control(NamedTuple):
    """How supervisorctl is run.

    user: The account to run it as.
    conf_file: Its configuration.
    bin_env: The program itself, or a virtual environment that has it.
    """

    user: str | None = None
    conf_file: str | None = None
    bin_env: str | None = None

    def program(self, host: Host) -> str:
        if self.bin_env and host.files.is_dir(self.bin_env):
            return f"{self.bin_env}/bin/supervisorctl"
        return self.bin_env or "supervisorctl"

    def run(self, host: Host, *words: str, check: bool = True) -> str:
        argv = [self.program(host), *(["-c", self.conf_file] if self.conf_file else []), *map(operand, words)]
        # It would read a supervisord.conf in the working folder.
        done = host.run(argv, user=self.user, cwd="/", check=False, harmless=words[0] in ("status", "reread"))
        said = f"{done.stdout}{done.stderr}".strip()
        if done.retcode and words == ("status",) and not re.search(_STATUS, said):
            raise Unreachable(f"supervisord does not answer: {said}")
        if check and (done.retcode or re.search(_FAULT, said)):
            raise Error(f"supervisorctl {' '.join(words)}: {said}")
        return said

    def status(self, host: Host, name: str | None = None) -> dict[str, dict[str, str]]:
        """Return a process, or each of a group, which may be named as `group`, `group:` or `group:*`."""
        rows = re.findall(_STATUS, self.run(host, "status", check=False))
        wanted = (name or "all").removesuffix("*").removesuffix(":")
        return {
            process: {"state": state, "reason": reason}
            for process, state, reason in rows
            if wanted in ("all", process, group_of(process))
        }

    def pending(self, host: Host, name: str) -> str | None:
        """Return how the files differ from what runs for this group: available, changed or disappeared."""
        return dict(re.findall(r"(?m)^(\S+): (\w+)$", self.run(host, "reread"))).get(group_of(name))

    def bring_up(self, host: Host, name: str) -> None:
        """Start what is at rest, and see that all of it stays up for as long as its `startsecs` asks."""

        def states() -> dict[str, str]:
            return {process: each["state"] for process, each in self.status(host, name).items()}

        def settle() -> None:
            wait_until(lambda: set(states().values()) <= {"RUNNING", *AT_REST}, PATIENCE_S)

        settle()
        if resting := [process for process, state in states().items() if state in AT_REST]:
            self.run(host, "start", *resting)
            settle()
        if set((found := states()).values()) != {"RUNNING"}:
            raise Error(f"{name} is not running: {', '.join(map(' is '.join, found.items())) or 'it is unknown'}")


def group_of(name: str) -> str:
    return name.partition(":")[0]
