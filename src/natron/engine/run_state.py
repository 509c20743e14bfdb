"""One state's turn, once its requisites allow it: slots, guards, the state itself, `check_cmd` and `retry`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from natron.arguments import BadArgument
from natron.engine import guards, slots
from natron.errors import Error, Interrupted, as_error
from natron.host import CurrentState, Host
from natron.plan.result import Low, Result, State
from natron.util.data import Data


class Retry(NamedTuple):
    attempts: int = 2
    interval: float = 30
    splay: float = 0
    until: bool = True


def run_state(host: Host, current: CurrentState, act: Callable[[State, Low], Result], *, dry_run: bool) -> Result:
    """Run `act` with the host set up for the state. Whatever goes wrong fails this state alone."""
    low, mask = dict(current.low), None
    try:
        providers = {**host.providers, **_providers(low)} if low.get("provider") else None
        with host.using(current=current, providers=providers):
            if providers:
                host.changed()
            if low.get("umask") is not None:
                mask = os.umask(guards.umask(low))
            if low.get("retry") and not dry_run:
                return _with_retries(host, low, act)
            return _attempt(host, low, act, dry_run=dry_run)
    except (Exception, KeyboardInterrupt) as exception:
        return Result.failure(as_error(exception))
    finally:
        if mask is not None:
            os.umask(mask)
        if low.get("provider"):
            host.changed()


def _attempt(host: Host, low: Low, act: Callable[[State, Low], Result], *, dry_run: bool) -> Result:
    try:
        # A slot may have effects, so only those that the guards read are filled before they have passed.
        if has_slots := slots.any_in(low):
            low = slots.fill(host, low, low.keys() & guards.KEYS)
        if reason := guards.objection(host, low):
            return Result(True, reason, extra={"skip_watch": True})
        if has_slots:
            low = slots.fill(host, low, low.keys() - guards.KEYS)
        state = host.states[f"{low['state']}.{low['fun']}"]
        checked = low.get("check_cmd") and not (state.checks_itself or dry_run)
        result = _checked(host, state, low, act) if checked else act(state, low)
    except Exception as exception:
        return Result.failure(as_error(exception))
    return (
        result
        if low["name"] is host.current.low["name"]
        else result._replace(extra={**result.extra, "name": low["name"]})
    )


def _checked(host: Host, state: State, low: Low, act: Callable[[State, Low], Result]) -> Result:
    try:
        result = act(state, low)
    except Error as error:
        result = Result.failure(error)
    never_ran = (
        any(isinstance(each, (BadArgument, Interrupted)) for each in result.error.each()) if result.error else False
    )
    return result if never_ran else guards.verdict(host, low, result)


def _with_retries(host: Host, low: Low, act: Callable[[State, Low], Result]) -> Result:
    from random import uniform

    retry, earlier = _retry(host, low["retry"]), []  # type: Retry, list[str]
    while True:
        result = _attempt(host, low, act, dry_run=False)
        settled = result.result == retry.until or "skip_watch" in result.extra or isinstance(result.error, Interrupted)
        if settled or len(earlier) + 1 >= retry.attempts:
            return result._replace(comment="\n".join(filter(None, [*earlier, result.comment])))
        said = result.error.message if result.error else result.comment
        earlier.append(f"Attempt {len(earlier) + 1} had the result {result.result}: {said}")
        time.sleep(max(0, retry.interval + uniform(0, retry.splay)))
        host.changed()


def _retry(host: Host, given: Data) -> Retry:
    settings = given if isinstance(given, dict) else {}
    valid = {key: value for key, value in settings.items() if key in Retry._fields and isinstance(value, (int, float))}
    for key in settings.keys() - valid.keys():
        host.warn(
            f"{host.current.low['__id__']}: `{key}: {settings[key]}` in retry is not understood, so it is ignored"
        )
    return Retry(**valid)  # type: ignore[arg-type]


def _providers(low: Low) -> dict[str, str]:
    given = low["provider"]
    if isinstance(given, str):
        return {low["state"]: given}
    items = given if isinstance(given, list) else [given]
    if not all(isinstance(item, dict) for item in items):
        raise BadArgument("provider", f"{given} is not a provider", hint="write its name, or `- module: provider`")
    return {module: name for item in items for module, name in item.items()}
