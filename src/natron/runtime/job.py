"""Call a function on a host, and judge how it went."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from natron.errors import Error, Errors, Unavailable, as_error, is_marked_failure
from natron.host import Host
from natron.host.restrictions import check_blackout
from natron.util.data import Data

UNKNOWN_FUNCTION = 255


class Return(NamedTuple):
    value: Data  # the function's or, if it raised, the message
    retcode: int
    raised: bool = False


def call(host: Host, function: str, positionals: Sequence[Data], keywords: Mapping[str, Data]) -> Return:
    host.retcode = 0
    host.options["__cli_function__"] = function
    try:
        try:
            callee = host.functions[function]
        except Unavailable as error:
            return Return(host.as_reported(error.describe()), UNKNOWN_FUNCTION, raised=True)
        if host.options.get("__cli") == "salt-minion":
            check_blackout(host, function)
        if host.peer:
            from natron.compat.calls import with_peer

            keywords = with_peer(callee, keywords, host.peer)
        value = callee(*positionals, **keywords)
    except Exception as exception:
        if host.options.hard_crash:
            raise
        return Return(host.secrets.hide(host.as_reported(as_error(exception).describe())), 1, raised=True)
    if function == "state.why" or (host.retcode and function.startswith("state.")):
        value = host.as_reported(value)
    return Return(value, host.retcode or int(says_it_failed(value) or is_marked_failure(callee, value)))


def says_it_failed(value: Data) -> bool:
    return isinstance(value, Mapping) and not all(value.get(key, True) for key in ("result", "success"))


def send_to_returners(host: Host, names: Sequence[str], job: Mapping[str, Data]) -> None:
    """One that fails does not keep the job from the others."""
    problems = []
    for name in names:
        from natron.drivers import returners

        try:
            returners.send(host, name, [("returner", [{**job, "success": not job["retcode"]}])])
        except Error as error:
            problems.append(error)
    if problems:
        raise problems[0] if len(problems) == 1 else Errors(problems)
