"""salt-api's "lowstate": mappings that each name a client, a function and its arguments."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request

from natron.arguments.command_line import batch_size, parse_value, split_arguments
from natron.errors import Error, did_you_mean
from natron.fleet.rules import Call, Target
from natron.match import KINDS
from natron.remote import portable
from natron.util.data import Data
from natron.util.ipc import Gone
from natron.web import bodies
from natron.web.auth import auth_of
from natron.web.session import Session
from natron.web.settings import CLIENTS, convert
from natron.web.warnings import warn

MAX_CHUNKS = 1000
CREDENTIALS = ("username", "password", "eauth", "token")
Name = Annotated[str, Meta(min_length=1, max_length=200)]
_ONLY_FOR = {"batch": "local_batch", "batch_wait": "local_batch", "failhard": "local_batch", "subset": "local_subset"}


class OnMaster(Struct):
    client: str
    fun: Name
    arg: Data = []
    kwarg: dict[str, Data] = {}
    full_return: bool = False


class OnMinions(Struct):
    client: str
    tgt: str | int | list[str | int]
    fun: Name | Annotated[list[Name], Meta(min_length=1)]
    arg: Data = []
    kwarg: dict[str, Data] = {}
    full_return: bool = False
    tgt_type: str = "glob"
    delimiter: Name = ":"
    timeout: Annotated[float, Meta(ge=0, lt=1e10)] = 0
    ret: str = ""
    metadata: Data = None
    batch: str | int = "10%"
    batch_wait: Annotated[float, Meta(ge=0, lt=1e10)] = 0
    failhard: bool = False
    subset: Annotated[int, Meta(ge=1, lt=1 << 31)] = 3


Chunk = OnMaster | OnMinions


async def read(request: Request) -> list[dict[str, Data]]:
    body = await bodies.read(request)
    if bodies.is_form(request) and "arg" in body:  # a form has only text, so it is read like a command line
        body["arg"] = portable([parse_value(word) for word in _listed(body["arg"])])
    chunks = _listed(body)
    if len(chunks) > MAX_CHUNKS or not all(isinstance(chunk, dict) for chunk in chunks):
        raise Error(f"the body must be a mapping, or a list of at most {MAX_CHUNKS} of them")
    return chunks


def parse(request: Request, fields: Mapping[str, Data]) -> Chunk:
    client = fields.get("client")
    if client not in CLIENTS:
        raise Error(f"{client!r:.80} is not a client", hint=f"use one of {', '.join(CLIENTS)}")
    given = {str(key): value for key, value in fields.items() if key not in CREDENTIALS}
    chunk: Chunk
    if client.startswith("local"):
        chunk = convert(given, OnMinions, "the request")
        unused = [key for key in given if key not in chunk.__struct_fields__ or _ONLY_FOR.get(key, client) != client]
        if chunk.tgt_type not in KINDS:
            raise Error(f"{chunk.tgt_type:.80} is not a tgt_type", hint=did_you_mean(chunk.tgt_type[:80], KINDS))
        batch_size(str(chunk.batch), 1)
    else:  # all other keys are the function's own
        chunk, unused = convert(given, OnMaster, "the request"), ["timeout"]
        own = {key: value for key, value in given.items() if key not in (*chunk.__struct_fields__, *unused)}
        chunk.kwarg = {**own, **chunk.kwarg}
    for key in (key for key in unused if given.get(key) is not None):
        warn(request, f"{key} is not supported by the client {client}, so it is ignored")
    return chunk


async def run(request: Request, session: Session, chunk: Chunk) -> list[Data]:
    """Return what the chunk adds to the answer: one value, or one for each minion of a batch."""
    if isinstance(chunk, OnMaster):
        return [await _on_master(session, chunk)]
    jid, minions = await _submit(session, chunk)
    if not minions:
        return [] if chunk.client == "local_batch" else [{}]
    usual = auth_of(request).settings.timeout
    order: dict[str, Data] = {"jid": jid, "minions": minions, "timeout": chunk.timeout or usual}
    if chunk.client == "local_async":
        await session.request("deliver", {**order, "attended": False})
        return [{"jid": jid, "minions": minions}]
    if chunk.client == "local_batch":
        size = batch_size(str(chunk.batch), len(minions))
        order.update(batch=size, batch_wait=chunk.batch_wait, failhard=chunk.failhard)
        return [{name: told["ret"]} async for name, told in _returns(request, session, order)]
    return [
        {name: told if chunk.full_return else told["ret"] async for name, told in _returns(request, session, order)}
    ]


async def _on_master(session: Session, chunk: OnMaster) -> Data:
    ended = await session.call(chunk.client, _call(chunk.fun, chunk.arg, chunk.kwarg))
    tag, data = ended["tag"], {key: ended.get(key) for key in ("fun", "jid", "user", "return", "success")}
    if chunk.client.endswith("_async"):
        return {"tag": tag, "jid": ended["jid"]}
    if chunk.client == "wheel":
        return {"tag": tag, "data": {**data, "tag": tag}}
    if chunk.full_return:
        return {"tag": f"{tag}/ret", "data": {**data, "fun_args": ended["fun_args"], "_stamp": ended["_stamp"]}}
    return ended["return"]


async def _submit(session: Session, chunk: OnMinions) -> tuple[str, list[str]]:
    if isinstance(chunk.fun, str):
        calls = [_call(chunk.fun, chunk.arg, chunk.kwarg)]
    elif len(arguments := _listed(chunk.arg) or [[]] * len(chunk.fun)) == len(chunk.fun) and not chunk.kwarg:
        calls = [_call(function, each, {}) for function, each in zip(chunk.fun, arguments)]
    else:
        raise Error("several functions need a list in `arg` for each, and take no `kwarg`")
    if isinstance(chunk.tgt, list) and chunk.tgt_type not in ("list", "compound"):
        raise Error("a list of targets needs `tgt_type: list`")
    expression = ("," if chunk.tgt_type == "list" else " ").join(map(str, _listed(chunk.tgt)))
    return await session.submit(
        chunk.client,
        calls,
        Target(expression, chunk.tgt_type, chunk.delimiter),
        subset=chunk.subset if chunk.client == "local_subset" else 0,
        returners=list(filter(None, chunk.ret.split(","))),
        metadata=chunk.metadata,
    )


async def _returns(
    request: Request, session: Session, order: dict[str, Data]
) -> AsyncIterator[tuple[str, dict[str, Data]]]:
    """Deliver a job, and account for each of its minions."""

    def absent(reason: str) -> dict[str, Data]:
        return {"out": "no_return", "ret": f"Minion did not return. [{reason}]", "retcode": 1}

    left = dict.fromkeys(order["minions"])
    with suppress(Gone):  # an error would pass for "nothing has run", and the client might send the job again
        async for event in session.stream("deliver", order):
            if event.keys() & {"return", "missing"}:
                del left[name := event["id"]]
                for text in event.get("log", ()):
                    warn(request, text)
                told = {"ret": event.get("return"), "retcode": event.get("retcode"), "jid": order["jid"]}
                yield name, absent(event["missing"]) if "missing" in event else told
    for name in left:
        yield name, absent(f"The master went away; see the job {order['jid']}")


def _call(function: str, arg: Data, kwarg: Mapping[str, Data]) -> Call:
    return Call(function, *portable(split_arguments(_listed(arg), kwarg)))


def _listed(value: Data) -> list[Data]:
    return value if isinstance(value, list) else [value]
