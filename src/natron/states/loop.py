"""Wait until an execution function returns what is expected."""

from __future__ import annotations

import operator
import time
from collections.abc import Callable
from functools import partial

from natron.arguments import BadArgument
from natron.errors import Error, as_error
from natron.host import Host
from natron.plan import Change, Plan
from natron.util.data import Data

__all__ = ["until", "until_no_eval"]

_OPERATORS = ("lt", "le", "eq", "ne", "ge", "gt", "contains")


def until(
    host: Host,
    name: str,
    *,
    condition: str,
    m_args: Data = None,
    m_kwargs: Data = None,
    period: float = 1,
    timeout: float = 60,
) -> Plan:
    """Call the function `name` until a condition holds.

    condition: A Python expression, in which `m_ret` is what the function returned.
    period: Seconds between the calls.
    Example: {name: file.file_exists, m_args: [/run/app.pid], condition: m_ret}
    """
    try:
        code = compile(condition.strip(), "<condition>", "eval")
    except SyntaxError as error:
        raise BadArgument("condition", f"the condition is not a Python expression: {error.msg}") from None
    call = _call(host, name, m_args, m_kwargs)
    yield _waiting(host, name, lambda: eval(code, {"m_ret": call()}), 0, period, timeout)


def until_no_eval(
    host: Host,
    name: str,
    *,
    expected: Data,
    compare_operator: str = "eq",
    args: Data = None,
    kwargs: Data = None,
    init_wait: float = 0,
    period: float = 1,
    timeout: float = 60,
) -> Plan:
    """Call the function `name` until it returns what is expected.

    compare_operator: lt, le, eq, ne, ge, gt, contains, or an execution function that takes the two values.
    init_wait: Seconds before the first call, which do not count towards `timeout`.
    Example: {name: cmd.retcode, args: [pg_isready], expected: 0, timeout: 30}
    """
    compare = getattr(operator, compare_operator) if compare_operator in _OPERATORS else None
    matches, call = compare or host.functions[compare_operator], _call(host, name, args, kwargs)
    yield _waiting(host, name, lambda: matches(call(), expected), init_wait, period, timeout)


def _call(host: Host, name: str, values: Data, keywords: Data) -> Callable[[], Data]:
    if not (isinstance(values or [], list) and isinstance(keywords or {}, dict)):
        raise Error(f"the arguments of {name} must be a list, and its keywords a mapping")
    return partial(host.functions[name], *values or [], **keywords or {})


def _waiting(host: Host, name: str, is_met: Callable[[], Data], delay: float, period: float, timeout: float) -> Change:
    def wait() -> None:
        time.sleep(max(0, delay))
        deadline = time.monotonic() + timeout
        while True:
            try:
                if is_met():
                    return
            except Exception as exception:
                raise Error(f"cannot wait for {name}: {as_error(exception).message}") from None
            if (left := deadline - time.monotonic()) <= 0:
                raise Error(f"{name} did not return what was expected within {timeout:g} seconds")
            time.sleep(max(0, min(period, left)))
            host.changed()

    return Change(f"wait for {name}", wait, {})
