"""Build and look up the entries of a minion's schedule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.errors import Error
from natron.host import Host
from natron.schedule import definitions
from natron.schedule.stored import Stored, as_stored


def build_schedule_item(host: Host, /, name: str, **options: Any) -> dict[str, Any]:
    """Check a job, and return it as it would stand in the schedule.

    Example: nightly function=state.apply cron='0 3 * * *'
    """
    if not definitions.entries({name: options}):
        raise Error(f"{name} cannot be the name of a job")
    entry = complete(name, options)
    definitions.parse(entry, whens(host))
    for problem in definitions.ignored_options(entry):
        host.warn(problem)
    return entry


def jobs(host: Host) -> dict[str, dict[str, Any]]:
    entries = definitions.entries(Stored(host, "schedule").all())
    return {name: complete(name, entry if isinstance(entry, Mapping) else {}) for name, entry in entries.items()}


def complete(name: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return a job in the one spelling that is stored and compared."""
    given = {definitions.SYNONYMS.get(key, key): value for key, value in entry.items() if value is not None}
    return as_stored({"enabled": True, "jid_include": True, "maxrunning": 1, **given, "name": name})


def whens(host: Host) -> dict[str, Any]:
    """Return the times that the grains and the pillar have given names to."""
    sources = (source.get("whens") for source in (host.grains, host.pillar))
    return {name: when for each in sources if isinstance(each, Mapping) for name, when in each.items()}
