"""Import in the daemon what each job's process would import anew. A minion that runs no states stays small."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from natron.fleet import wire
from natron.fleet.daemon import log
from natron.report import is_state_function

_FOR_ANY_JOB = ("functions.test",)
_FOR_STATES = (
    *("functions.state.runs", "functions.grains", "functions.pillar", "engine.native", "engine.pauses"),
    *("facts.grains", "facts.distro", "facts.hardware", "facts.names", "facts.network", "facts.process"),
    *("render.jinja.environment", "host.environment.unix", "host.process", "host.queries"),
    *("states.file.managed", "states.file.directory", "states.file.links", "states.cmd"),
    *("states.pkg.present", "states.service"),
)


def preload(job: wire.Job) -> None:
    _import(_FOR_ANY_JOB)
    if any(is_state_function(function) for function, _, _ in job.calls):
        _import(_FOR_STATES)


@cache
def _import(modules: tuple[str, ...]) -> None:
    try:
        for module in modules:
            import_module(f"natron.{module}")
    except Exception as exception:  # as when an upgrade is under way; the job says so if it needs the module
        log.debug("not all was imported ahead of jobs: %s", exception)
