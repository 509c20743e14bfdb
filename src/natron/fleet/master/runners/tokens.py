"""Tokens for CI. Each has a name, a scope and an end, and never allows more than its maker may do at the time."""

from __future__ import annotations

import re
import time
from datetime import datetime, timezone

from natron.arguments.command_line import parse_duration
from natron.errors import Error
from natron.fleet.access import policy
from natron.fleet.access.logins import Token, digest_of, new_token
from natron.fleet.access.user import caller, person_of
from natron.fleet.master.access.tokens import Tokens
from natron.fleet.master.context import Context
from natron.fleet.master.rollouts.approval import Actor
from natron.fleet.master.runners.registry import runner
from natron.util.data import Data, as_list

_LONGEST_S = 366 * 24 * 3600


@runner("token.create", private=True, attended=True)
async def create(context: Context, name: str, scope: Data, expires: str, *, actor: Actor) -> str:
    """Return a new token, which allows what the rules in `scope` do and ends after a time such as 30d."""
    maker, tokens, now = caller.get(), Tokens(context.records), time.time()
    if not actor.in_person:  # it would be the master's, with all its rights and nobody's name
        raise Error("only a person can make a token, and no orchestration, reaction, schedule or minion")
    if maker.written[1:]:
        raise Error("a token for CI cannot make another")
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise Error("a token's name has up to 64 letters, digits, dots, dashes and underscores")
    if not 0 < (seconds := parse_duration(expires)) <= _LONGEST_S:
        raise Error("a token must end within 366 days", hint="as in expires=30d")
    if not (rules := as_list(scope)):
        raise Error("the scope is empty", hint="as in scope='[test.ping, {web*: [state.apply]}]'")
    policy.check(rules, context.options.nodegroups, "the scope")
    if any(each["name"] == name for each in tokens.named().values()):
        raise Error(f"there is a token {name} already", hint="revoke it, or choose another name")
    account = maker.name.removeprefix("sudo_") if maker.eauth == "local" else maker.name
    held = Token(user=account, expires=now + seconds, eauth=maker.eauth, groups=list(maker.groups))
    await tokens.add_token(digest_of(token := new_token()), {**held, "name": name, "scope": rules, "made": now})
    return token


@runner("token.list")
async def list_(context: Context) -> dict[str, Data]:
    """Return the tokens for CI that you have made."""
    return _shown(_own(context))


@runner("token.list_all")
async def list_all(context: Context) -> dict[str, Data]:
    """Return everybody's tokens for CI."""
    return _shown(Tokens(context.records).named())


@runner("token.revoke")
async def revoke(context: Context, name: str) -> bool:
    """End a token that you have made."""
    return await _revoke(context, name, _own(context))


@runner("token.revoke_any")
async def revoke_any(context: Context, name: str) -> bool:
    """End a token, whoever has made it."""
    return await _revoke(context, name, Tokens(context.records).named())


def _own(context: Context) -> dict[str, Token]:
    user, named = caller.get(), Tokens(context.records).named()
    return {digest: it for digest, it in named.items() if user.is_root or person_of(str(it["user"])) == user.person}


async def _revoke(context: Context, name: str, among: dict[str, Token]) -> bool:
    if not (digests := [digest for digest, token in among.items() if token["name"] == name]):
        raise Error(f"there is no token {name}", hint="token.list shows yours")
    for digest in digests:
        await Tokens(context.records).drop_token(digest)
    return True


def _shown(tokens: dict[str, Token]) -> dict[str, Data]:
    def day(at: float) -> str:
        return datetime.fromtimestamp(at, timezone.utc).isoformat(timespec="seconds")

    return {
        it["name"]: {"by": it["user"], "scope": it["scope"], "made": day(it["made"]), "expires": day(it["expires"])}
        for it in tokens.values()
    }
