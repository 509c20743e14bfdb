"""Returners: where jobs, returns and events go besides the master's own history."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data

BUILT_IN = ("pgjsonb", "postgres")
# A function of Salt's interface for returners, with its arguments.
Request = tuple[Literal["returner", "save_load", "event_return", "clean_old_jobs"], Sequence[Data]]
_OPTIONAL = ("save_load", "clean_old_jobs")


def send(host: Host, name: str, requests: Sequence[Request], done: Callable[[], object] = lambda: None) -> None:
    """`done` is called for each request that has been carried out, in order."""
    if name in host.options.disable_returners:
        raise Error(f"the configuration disables the returner {name}")
    is_custom = any(host.extension("returners", f"{name}.{verb}") for verb in ("returner", "event_return"))
    if not is_custom and name in BUILT_IN:
        from natron.drivers.returners import postgres

        postgres.store(host, name, requests)
    elif not is_custom:
        hint = (
            did_you_mean(name, BUILT_IN) or f"put it into the tree's _returners, or run `natron extension add {name}`"
        )
        raise Error(f"there is no returner {name}", hint=hint)
    for verb, arguments in requests:
        if is_custom and (function := host.extension("returners", f"{name}.{verb}")):
            function(*arguments)
        elif is_custom and verb not in _OPTIONAL:
            raise Error(f"the returner {name} has no function {verb}")
        done()


def setting(host: Host, section: str, name: str, job: Mapping[str, Data]) -> Data:
    """Return `SECTION.NAME`, written flat or nested, or the one below the job's `ret_config`. None if it is not set."""
    is_master = host.options["__role"] == "master"
    option = partial(host.functions["config.option"], omit_pillar=is_master, omit_master=is_master)
    for prefix in filter(None, [job.get("ret_config") and f"{job['ret_config']}.{section}", section]):
        if (flat := option(f"{prefix}.{name}")) not in (None, ""):
            return flat
        if isinstance(nested := option(prefix), Mapping) and nested.get(name) is not None:
            return nested[name]
    return None
