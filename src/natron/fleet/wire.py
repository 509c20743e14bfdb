"""Define and encode the messages between masters and minions.

A field may be added, with a default, and an unknown one is ignored. That is what lets them upgrade in either order.
"""

from __future__ import annotations

import hashlib
import marshal
import os
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from natron.errors import Error
from natron.host.link import Call
from natron.util.data import Data

PROTOCOL = 1
CHUNK = 256 << 10
MAX_CHUNKS = 256  # so a job, a pillar or a return holds at most 64 MiB
LONGEST_LOG_ENTRY = 2000
OUT_OF_TIME = "the request is too old, or a clock has jumped"
UNKNOWN_REQUEST = "this master does not know the request"
_WRAPPING = 1024  # room for the message that carries a chunk
T = TypeVar("T")

Jid = Annotated[str, Meta(pattern=r"^[0-9]{20}\Z")]
MinionId = Annotated[str, Meta(pattern=r"^\w[\w.:@+=-]{0,254}\Z")]
Environment = Annotated[str, Meta(pattern=r"^(?!.*\.\.)\w[\w./+-]{0,254}\Z")]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Token = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Index = Annotated[int, Meta(ge=0, lt=1 << 40)]


class Endorsed(Struct):
    key: str
    endorsement: bytes = b""  # by the key before it


class Introduction(Struct):
    """The answer to `who`: the master's keys from the first to the current one, which has signed the CA."""

    lineage: list[Endorsed]
    authority: str
    signature: bytes


class Application(Struct):
    id: MinionId
    key: str


class Verdict(Struct):
    state: str  # accepted, pending, rejected, denied or refused
    token: str = ""
    reason: str = ""


class Job(Struct):
    jid: Jid
    calls: list[Call]
    start_by: float = 0  # by the master's clock
    briefing: dict[str, Any] = {}  # a Briefing, with any keys that a later release adds
    progress: bool = False
    returners: list[str] = []
    extras: dict[str, Data] = {}  # for returners: user, tgt, metadata...
    protocol: int = PROTOCOL
    secrets: list[str] = []  # what its sender knows to be secret in the calls
    automatic: bool = False  # a schedule, a reaction or a minion's start has begun it, and no person
    sent: float = 0  # by the master's clock, so that a minion notices when that has been set


class Order(Struct):
    job: bytes
    signature: bytes


class OwnJob(Struct):
    """A job that a minion began by itself, as its schedule does."""

    fun: Annotated[str, Meta(max_length=255)]
    arg: list[Data] = []
    kwarg: dict[str, Data] = {}
    schedule: str | None = None
    metadata: dict[Data, Data] | None = None


class Return(Struct):
    jid: Jid
    value: Data
    retcode: int
    log: Annotated[list[Annotated[str, Meta(max_length=LONGEST_LOG_ENTRY)]], Meta(max_length=1000)] = []
    own: OwnJob | None = None
    secrets: list[str] = []  # those in the value and in the job's calls, which only whoever asked may see


class Finished(Struct):
    state: Annotated[str, Meta(max_length=200)]
    done: int
    total: int
    result: bool | None
    changed: bool


class Note(Struct):
    """A job is running."""

    jid: Jid
    finished: Finished | None = None


class Request(Struct):
    id: Token
    kind: str
    fields: dict[str, object]
    sent: float  # by the master's clock, so that an old request cannot be played again


class Reply(Struct):
    id: Token
    value: Data = None
    error: str | None = None
    hint: str | None = None


class Large(Struct):
    """Stands for a message that travels in numbered chunks."""

    name: Token
    count: Annotated[int, Meta(ge=1, le=MAX_CHUNKS)]
    digest: Digest


encode = msgspec.msgpack.Encoder().encode
_SMALL, _LARGE = b"s", b"l"


def new_token() -> str:
    return os.urandom(16).hex()


def decode(data: bytes | memoryview | msgspec.Raw, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (ValueError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        raise Error(f"a message is malformed: {error}") from None


def convert(fields: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise Error(f"a request is malformed: {error}") from None


def check_plain(value: Data) -> None:
    """Refuse msgpack's extension types, which nothing of ours sends and a command could not be handed."""
    try:
        marshal.dumps(value)
    except ValueError:
        raise Error("a message holds more than plain data") from None


async def pack(value: object, put: Callable[[str, int, bytes], Awaitable[object]]) -> bytes:
    data = encode(value)
    if len(data) <= CHUNK + _WRAPPING:
        return _SMALL + data
    if len(data) > CHUNK * MAX_CHUNKS:
        raise Error(f"a message of {len(data):,} bytes is past the limit of {CHUNK * MAX_CHUNKS:,}")
    large = Large(new_token(), -(-len(data) // CHUNK), hashlib.sha256(data).hexdigest())
    for index in range(large.count):
        await put(large.name, index, data[index * CHUNK : (index + 1) * CHUNK])
    return _LARGE + encode(large)


async def unpack(message: bytes, kind: type[T], get: Callable[[str, int], Awaitable[bytes]]) -> T:
    if not is_large(message):
        return decode(memoryview(message)[1:], kind)  # a `Raw` field would keep a copy
    large = decode(message[1:], Large)
    data = b"".join([await get(large.name, index) for index in range(large.count)])
    if hashlib.sha256(data).hexdigest() != large.digest:
        raise Error("a large message did not arrive whole")
    return decode(data, kind)


def is_large(message: bytes) -> bool:
    return message[:1] == _LARGE
