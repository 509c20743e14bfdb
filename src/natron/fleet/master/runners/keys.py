"""Salt's wheel: what `natron key` does, for reactors, orchestrations and the API."""

from __future__ import annotations

from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import partial

from natron.errors import Error
from natron.fleet import stored, wire
from natron.fleet.client import KEY_LISTS, KEY_STATES, key_states
from natron.fleet.keys import Keypair, PublicKey
from natron.fleet.master.context import Context
from natron.fleet.master.runners.registry import runner
from natron.util.data import Data

wheel = partial(runner, family="wheel")
Names = dict[str, list[str]]  # by Salt's name for the state of their keys


@wheel("key.list_all")
async def list_all(context: Context) -> Names:
    """Return the IDs by the state of their keys."""
    return {**await list_(context, "all"), "local": ["master.pub"]}


@wheel("key.list")
async def list_(context: Context, match: str) -> Names:
    """Return the accepted, denied, unaccepted or rejected IDs, or all."""
    listing = context.keys.listing()
    return {KEY_STATES[state]: list(listing[state]) for state in key_states(match)}


@wheel("key.name_match", "key.glob_match")
async def name_match(context: Context, match: Data) -> Names:
    """Return the IDs that match globs."""
    return _names(_matching(context, match, KEY_LISTS["all"]))


@wheel("key.print", "key.key_str")
async def print_(context: Context, match: Data) -> dict[str, dict[str, str]]:
    """Return the public keys of the IDs that match."""
    return _shown(context, match, str)


@wheel("key.finger")
async def finger(context: Context, match: Data) -> dict[str, dict[str, str]]:
    """Return the fingerprints of the IDs that match."""
    return _shown(context, match, lambda key: PublicKey.read(key).fingerprint())


@wheel("key.finger_master")
async def finger_master(context: Context) -> dict[str, dict[str, str]]:
    """Return the master's fingerprint."""
    return {"local": {"master.pub": context.identity.keys.public.fingerprint()}}


@wheel("key.master_key_str")
async def master_key_str(context: Context) -> dict[str, dict[str, str]]:
    """Return the master's public key."""
    return {"local": {"master.pub": str(context.identity.keys.public)}}


@wheel("key.accept", "key.accept_dict")
async def accept(context: Context, match: Data, include_rejected: bool = False, include_denied: bool = False) -> Names:
    """Accept the pending keys that match globs, or that a mapping like key.list_all's names."""
    sources = ["pending", *["rejected"] * include_rejected, *["denied"] * include_denied]
    return await _decide(context, match, sources, "accepted")


@wheel("key.reject", "key.reject_dict")
async def reject(context: Context, match: Data, include_accepted: bool = False, include_denied: bool = False) -> Names:
    """Reject the pending keys that match."""
    sources = ["pending", *["accepted"] * include_accepted, *["denied"] * include_denied]
    return await _decide(context, match, sources, "rejected")


@wheel("key.delete", "key.delete_dict")
async def delete(context: Context, match: Data) -> Names:
    """Delete the keys that match, and return those of them that are left."""
    await _move(context, match, KEY_LISTS["all"], None)
    return await name_match(context, match)


@wheel("key.gen", private=True, needless=("keysize",))
async def gen(context: Context, id_: str | None = None) -> dict[str, str]:
    """Return a new pair of keys: the contents of a minion's minion.key and minion.pub."""
    pair = Keypair()
    return {"priv": stored.text({"secret": pair.secret.hex()}), "pub": str(pair.public)}


@wheel("key.gen_accept", private=True, needless=("keysize",))
async def gen_accept(context: Context, id_: str, force: bool = False) -> dict[str, str]:
    """Return a new pair of keys that is accepted for this ID; nothing if it has one, unless forced."""
    if id_ in context.keys.accepted and not force:
        return {}
    pair = await gen(context)
    application = wire.convert({"id": id_, "key": pair["pub"]}, wire.Application)
    await _move(context, {"minions": [id_]}, ["accepted"], None)
    await context.keys.preseed(application.id, application.key)
    return pair


@wheel("minions.connected")
async def connected(context: Context) -> list[str]:
    """Return the minions that are connected."""
    return await context.router.present(context.keys.accepted)


def _matching(context: Context, match: Data, states: Collection[str]) -> dict[str, dict[str, str]]:
    def is_meant(state: str, name: str) -> bool:
        if isinstance(match, dict):
            return name in match.get(KEY_STATES[state], ())
        return any(fnmatchcase(name, glob) for glob in _globs(match))

    if isinstance(match, dict) and not all(isinstance(names, list) for names in match.values()):
        raise Error("match must give a list of IDs for each state", hint="as in {minions_pre: [web1]}")
    listing = context.keys.listing()
    found = {state: {name: key for name, key in listing[state].items() if is_meant(state, name)} for state in states}
    return {state: keys for state, keys in found.items() if keys}


def _globs(match: Data) -> list[str]:
    return [str(glob) for glob in (match if isinstance(match, list) else str(match).split(","))]


def _names(found: dict[str, dict[str, str]]) -> Names:
    return {KEY_STATES[state]: list(keys) for state, keys in found.items()}


def _shown(context: Context, match: Data, show: Callable[[str], str]) -> dict[str, dict[str, str]]:
    found = _matching(context, match, KEY_LISTS["all"])
    return {KEY_STATES[state]: {name: show(key) for name, key in keys.items()} for state, keys in found.items()}


async def _decide(context: Context, match: Data, sources: Collection[str], state: str) -> Names:
    """A glob may match nothing, but a key that is named must end in this state."""
    moved = await _move(context, match, sources, state)
    if isinstance(match, dict):
        named = {str(name) for source in sources for name in match.get(KEY_STATES[source], ())}
    else:
        named = {glob for glob in _globs(match) if glob and set(glob).isdisjoint("*?[")}
    if left := sorted(named.difference(context.keys.listing()[state])):
        raise Error(f"there is no {' or '.join(sources)} key of {', '.join(left)}")
    return moved


async def _move(context: Context, match: Data, sources: Collection[str], state: str | None) -> Names:
    found = _matching(context, match, sources)
    for source, keys in reversed(found.items()):  # of two keys under one ID, the denied one comes last
        await context.keys.move(list(keys), [source], state, preserve=False)
    await context.enrolment.push_revocations()
    return {KEY_STATES[state]: sorted({name for keys in found.values() for name in keys})} if state and found else {}
