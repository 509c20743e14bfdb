"""What a run may ask of its master, or of the daemon or SSH controller between them, and the replies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Protocol, TypedDict, overload

from natron.util.data import Data

if TYPE_CHECKING:
    from typing_extensions import Unpack
Call = tuple[str, list[Data], dict[str, Data]]  # a function, with its positional and keyword arguments
LONGEST_PEER_WAIT_S = 170  # a minion waits little longer for any answer


class Listing(TypedDict, total=False):
    """One environment of a tree."""

    files: dict[str, tuple[str, int, int]]  # by path: digest, size and mode
    folders: list[str]
    links: dict[str, str]
    root: str  # the folder that most files are from
    roots: dict[str, list[str]]  # the other folders, each with its files


class TreeListing(TypedDict, total=False):
    digest: str
    environments: dict[str, Listing]
    unlisted: dict[str, Listing]


class Briefing(TypedDict, total=False):
    """What a host knows before it asks for anything."""

    custom: list[str]  # the kinds of module that the tree has
    options: dict[str, Data]
    snapshot: str
    offline: bool
    extensions: list[dict[str, Data]]  # the manifests of those that an SSH controller can send


class PillarReply(TypedDict, total=False):
    pillar: dict[str, Data]
    secrets: list[str]
    errors: list[str]  # in the place of those two
    full: list[str]  # the errors for the operator, which are not sent on
    tops: dict[str, list[str]] | str  # what `master_tops` assigns, or why it has failed
    answers: dict[str, Data]  # of external sources, which a snapshot keeps


class SyncReply(TypedDict, total=False):
    tree: TreeListing | None  # None if the host has it already
    pillar: PillarReply
    release: str  # that the host is pinned to


class Hello(TypedDict):
    protocol: int
    time: float
    stagger: float
    token: str
    briefing: Briefing


_Returned = TypedDict("_Returned", {"return": Data, "retcode": int}, total=False)


class JobEvent(_Returned, total=False):
    """What becomes of one target. Beside its `id` it has `return`, `missing`, `queued`, `running` or `state`."""

    id: str
    log: list[str]  # with a return, as are the secrets in it
    secrets: list[str]
    missing: str  # why it will not return
    queued: str  # it is offline, and gets the job if it is back by this time
    running: bool  # it is taking long
    state: str  # one that has finished, which the rest is about
    done: int
    total: int
    result: bool | None
    changed: bool


class JobReply(TypedDict):
    jid: str | None  # None if no host matches
    hosts: dict[str, JobEvent]


RunnerReply = dict[str, Data]  # Salt's event of its return, with `jid`, `tag` and, unless detached, `retcode`


class JobSettings(TypedDict, total=False):
    subset: int | None
    batch: str | None
    batch_wait: float
    timeout: float | None
    failhard: bool
    returners: Sequence[str]
    ret_config: str | None
    ret_kwargs: Data
    ssh: Mapping[str, str | None] | None
    detached: bool


class PeerCall(TypedDict):
    function: str
    positionals: list[Data]
    keywords: dict[str, Data]
    secrets: list[str]
    timeout: float


class Link(Protocol):
    """`ask` returns the answer, or raises the Error that the other side gave."""

    @overload
    def ask(
        self, what: Literal["sync"], /, *, tree: str | None, snapshot: str, run: str, pillar: Data = ...
    ) -> SyncReply: ...
    @overload
    def ask(self, what: Literal["files"], /, *, digests: list[str], offset: int, snapshot: str) -> list[bytes]: ...
    @overload
    def ask(
        self, what: Literal["event"], /, *, tag: str, data: Data, beside: Data = ..., secrets: list[str] = ...
    ) -> object: ...
    @overload
    def ask(self, what: Literal["mine_get"], /, *, target: str, kind: str, functions: list[str]) -> dict[str, Data]: ...

    # Only over SSH.
    @overload
    def ask(self, what: Literal["extension"], /, *, name: str) -> bytes: ...

    # Only on a minion.
    @overload
    def ask(self, what: Literal["may_apply"], /, *, sls: list[tuple[str, str]], release: str) -> None: ...
    @overload
    def ask(self, what: Literal["ran"], /, *, jid: str, own: Data, value: Data, retcode: int) -> None: ...
    @overload
    def ask(self, what: Literal["download"], /, *, name: str, index: int) -> bytes: ...
    @overload
    def ask(self, what: Literal["upload"], /, *, name: str, index: int, data: bytes) -> None: ...
    @overload
    def ask(self, what: Literal["may_push"], /, *, path: list[str], size: int) -> None: ...
    @overload
    def ask(self, what: Literal["push"], /, *, path: list[str], size: int, name: str, digest: str) -> None: ...
    @overload
    def ask(self, what: Literal["mine"], /, *, entries: Mapping[str, Data]) -> None: ...
    @overload
    def ask(self, what: Literal["own_mine"], /) -> dict[str, Data]: ...
    @overload
    def ask(self, what: Literal["grains"], /, *, grains: Mapping[str, Data]) -> None: ...
    @overload
    def ask(self, what: Literal["revoke", "review"], /) -> bool: ...
    @overload
    def ask(
        self, what: Literal["publish"], /, *, target: str, kind: str, returners: list[str], **call: Unpack[PeerCall]
    ) -> JobReply: ...
    @overload
    def ask(self, what: Literal["peer_run"], /, **call: Unpack[PeerCall]) -> RunnerReply: ...
    @overload
    def ask(self, what: Literal["briefing"], /) -> Briefing: ...
    @overload
    def ask(self, what: Literal["environment"], /, *, values: Mapping[str, str | None]) -> None: ...
    @overload
    def ask(
        self, what: Literal["surveyed"], /, *, found: Mapping[str, Data] | None, grains: Mapping[str, Data]
    ) -> None: ...

    # Only on the master's own host.
    @overload
    def ask(
        self, what: Literal["job"], /, *, target: Data, kind: str, call: Sequence[Data], **settings: Unpack[JobSettings]
    ) -> JobReply: ...
    @overload
    def ask(self, what: Literal["run", "wheel"], /, *, call: Sequence[Data], detached: bool = ...) -> RunnerReply: ...
    @overload
    def ask(self, what: Literal["step"], /, *, call: Sequence[Data]) -> RunnerReply: ...
    @overload
    def ask(self, what: Literal["fire"], /, *, tag: str, data: Data) -> None: ...
    @overload
    def ask(self, what: Literal["await_events"], /, *, tagmatch: str, seconds: float) -> Iterator[tuple[str, Data]]: ...
