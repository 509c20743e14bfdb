"""Salt's controls on what an operator may have a host do. The configuration, a grain or the pillar sets each."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from natron.config import Options
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

NAMES = ("minion_blackout", "minion_blackout_whitelist", "cmd_blacklist_glob", "cmd_whitelist_glob")
_DURING_BLACKOUT = ("saltutil.refresh_pillar", "mine.update")  # the first ends it; others rely on the second
_TYPED_STATES = ("state.single", "state.high", "state.low", "state.template_str", "saltcheck.run_test")
_BETWEEN_COMMANDS = r"[;&|\n`]+|[$<>]\("


def of(host: Host) -> dict[str, Data]:
    """Return them all, as a minion notes them whenever its pillar is refreshed."""
    return {name: _from(name, host.options, host.grains, host.pillar) for name in NAMES}


def check_blackout(host: Host, function: str) -> None:
    if function in _DURING_BLACKOUT or not _setting(host, "minion_blackout"):
        return
    if function not in _setting(host, "minion_blackout_whitelist"):
        hint = "take minion_blackout away and run saltutil.refresh_pillar, or add it to minion_blackout_whitelist"
        raise Error(f"the minion is in blackout, so {function} is not run", hint=hint)


def check_state_run(host: Host) -> None:
    """A state run has a fresh pillar in hand, so there a blackout needs no refresh to begin."""
    if host.options.get("__cli") == "salt-minion" and _from("minion_blackout", host.pillar):
        host.options.update({name: _from(name, host.pillar) for name in NAMES[:2]})
        check_blackout(host, host.options.get("__cli_function__", ""))


def check_command(host: Host, command: str) -> None:
    """Judge a command that an operator has typed. As in Salt, those of the tree are its author's business."""
    function = host.options.get("__cli_function__", "")
    if not function.startswith("cmd.") and function not in _TYPED_STATES:
        return
    whole, parts = command.strip(), _parts(command)
    for pattern in _setting(host, "cmd_blacklist_glob"):
        if any(fnmatchcase(each, pattern) for each in (whole, *parts)):
            raise Error(f"the command is not permitted, since cmd_blacklist_glob has {pattern!r}")
    allowed = _setting(host, "cmd_whitelist_glob")

    def is_listed(text: str) -> bool:  # a * does not stand for a further command
        return any(fnmatchcase(text, each) and len(_parts(each)) >= len(_parts(text)) for each in allowed)

    if allowed and not is_listed(whole) and not all(map(is_listed, parts)):
        raise Error("the command is not permitted, since it is not in cmd_whitelist_glob")


def _parts(command: str) -> list[str]:
    return [part.strip() for part in re.split(_BETWEEN_COMMANDS, re.sub(r"\d?>&\d", "", command)) if part.strip()]


def _setting(host: Host, name: str) -> Data:
    if name in host.options:
        return getattr(host.options, name)
    try:
        pillar = host.pillar
    except Error:  # it may be to mend the pillar that the operator has come
        pillar = {}
    return _from(name, host.grains, pillar)


def _from(name: str, *sources: Data) -> Data:
    option = Options.declared[name]
    return next(filter(None, (option.parse(source.get(name)) for source in sources)), option.default)
