"""What a state needs before it can look at anything."""

from __future__ import annotations

from collections.abc import Generator

from natron.host import Host
from natron.plan import Missing, Step

Ready = Generator[Step, None, bool]  # for `if (yield from ...)`: says what is missing, and whether to go on


def missing_program(program: str) -> Missing:
    return Missing(f"the program {program}", hint="require the package that installs it")


def installed(host: Host, program: str) -> Ready:
    if found := bool(host.which(program)):
        return found
    yield missing_program(program)
    return False
