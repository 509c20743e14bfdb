"""Call execution functions from a state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from natron.arguments import BadArgument
from natron.arguments.reference import parameters
from natron.errors import Error, is_marked_failure
from natron.host import Host
from natron.plan import Change, Plan, Report
from natron.util.data import Data, as_list

__all__ = ["run", "wait", "watch"]


def run(host: Host, /, name: str, *, returner: str | None = None, **arguments: Data) -> Plan:
    """Call the functions given as arguments, each with its own list of arguments.

    In the older form, `name` is the function and the other arguments are its own. There, write
    m_name, m_names, m_fun, m_state and m_saltenv for the words that a state reserves.

    returner: Send each return value to this returner as well.
    Example: {name: warm-up, cmd.run: [/usr/local/bin/warm-cache, {cwd: /srv}]}
    """
    calls = {key: items for key, items in arguments.items() if "." in key}
    for key in arguments.keys() - calls.keys() if calls else ():
        host.warn(f"{host.current.low.get('__id__', name)}: {key} stands beside the functions, so it is ignored")
    for key, items in calls.items():
        function = key.partition(":")[0]  # `cmd.run:first` lets a function be called twice
        call = partial(host.functions[function], *_positionals(key, items), **_keywords(items))
        yield Change(f"call {function}", partial(_call, host, function, call, key, returner), {})
    if not calls:
        older = partial(_call, host, name, _older_form(host, name, arguments), "ret", returner)
        yield Change(f"call {name}", older, {})


def wait(host: Host, name: str, *, returner: str | None = None, triggered: bool = False, **arguments: Data) -> Plan:
    """Do as `module.run` does, but only when a watched state has changed.

    Example: {name: refresh, service.systemctl_reload: [], watch: [file: /etc/systemd/system/app.service]}
    """
    if triggered:
        yield from run(host, name, returner=returner, **arguments)


watch = wait


def _positionals(function: str, items: Data) -> list[Data]:
    if not isinstance(items, (list, dict, type(None))):
        raise BadArgument(function, f"the arguments of {function} are not a list")
    return [item for item in items if not isinstance(item, dict)] if isinstance(items, list) else []


def _keywords(items: Data) -> dict[str, Data]:
    mappings = [item for item in as_list(items) if isinstance(item, dict)]
    return {str(key): value for mapping in mappings for key, value in mapping.items()}


def _older_form(host: Host, name: str, arguments: dict[str, Data]) -> Callable[[], Data]:
    function = host.functions[name]
    wanted = parameters(function)
    reserved = ("m_name", "m_names", "m_fun", "m_state", "m_saltenv")
    given = {key.removeprefix("m_") if key in reserved else key: value for key, value in arguments.items()}
    values = given.pop(wanted.more_positionals or "args", None) or []
    values = values if isinstance(values, list) else [values]
    if not isinstance(more := given.pop("kwargs", None) or {}, dict):
        raise BadArgument("kwargs", "kwargs is not a mapping")
    given.update(more)
    if "runas" in wanted.defaults and host.current.runas:
        given.setdefault("runas", host.current.runas)
    if missing := [key for key in wanted.required[len(values) :] if key not in given]:
        raise Error(f"{name} needs {', '.join('m_name' if key == 'name' else key for key in missing)}")
    if not wanted.more_keywords:
        for key in given.keys() - {*wanted.required, *wanted.defaults}:
            host.warn(f"{name} has no argument {key}, so it is ignored")
            del given[key]
    leading = [given.pop(key) for key in wanted.required if key in given] if values else []
    return partial(function, *leading, *values, **given)


def _call(host: Host, function: str, call: Callable[[], Data], key: str, returner: str | None) -> Report:
    host.retcode = 0
    value = call()
    passes_status_on = function.startswith("state.") or function == "saltutil.runner"
    has_failed = (
        _failed(value) or (host.retcode and passes_status_on) or is_marked_failure(host.functions[function], value)
    )
    if returner:
        from natron.drivers import returners

        job = {"id": host.options.id, "fun": function, "ret": value, "return": value, "success": not has_failed}
        returners.send(host, returner, [("returner", [job])])
    if value is False and key != "ret":
        raise Error(f"{function} returned false")
    report = {key: value}
    if has_failed:
        raise Error(f"{function} reported a failure", report=report)
    return report


def _failed(value: Data) -> bool:
    if isinstance(value, Mapping):
        nested = (_failed(item) for item in value.values() if isinstance(item, Mapping))
        return value.get("result") is False or bool(value.get("retcode")) or any(nested)
    return value is False
