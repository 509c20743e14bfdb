"""Ask the master over its socket, as the commands do. That needs no keys and imports next to nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, overload

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import master_user
from natron.util.data import Data
from natron.util.folders import own_folders
from natron.util.ipc import Client, Gone

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from natron.host.link import JobEvent, RunnerReply

MASTER_AWAY_S = 60
_REPEATABLE = ("position", "resolve", "errand", "errand_done", "watch_rollout")
# The states of a key with Salt's names for them, and the words that choose among them.
KEY_STATES = {
    "accepted": "minions",
    "denied": "minions_denied",
    "pending": "minions_pre",
    "rejected": "minions_rejected",
}
KEY_LISTS = {"acc": ["accepted"], "den": ["denied"], "pre": ["pending"], "un": ["pending"], "rej": ["rejected"]}
KEY_LISTS["all"] = list(KEY_STATES)


class PaceFields(TypedDict, total=False):
    timeout: float
    batch: int | None
    batch_wait: float
    failhard: bool


class DeliverFields(PaceFields, total=False):
    attended: bool
    resumed: bool


class Once(TypedDict, total=False):
    once: str  # of the requests that have the same, only the first is performed


class SubmitFields(Once, total=False):
    calls: Sequence[Sequence[Data]]
    queue_for: float
    progress: bool
    returners: list[str]
    extras: dict[str, Data]
    secrets: list[str]


Keys = dict[str, dict[str, dict[str, str]]]  # by state and ID: the `key` and its `finger`


class MasterSocket(Protocol):
    """The requests that `fleet.master.service` answers. `stream` yields items as they come."""

    @overload
    def ask(
        self, what: Literal["resolve"], /, *, target: str, kind: str, delimiter: str = ..., subset: int = ...
    ) -> list[str]: ...
    @overload
    def ask(self, what: Literal["submit"], /, *, minions: list[str], **job: Unpack[SubmitFields]) -> str: ...
    @overload
    def ask(
        self, what: Literal["deliver"], /, *, jid: str, minions: list[str], **how: Unpack[DeliverFields]
    ) -> None: ...
    @overload
    def ask(self, what: Literal["stage"], /, *, name: str, index: int, data: bytes) -> None: ...
    @overload
    def ask(self, what: Literal["interrupt"], /, *, jid: str) -> None: ...
    @overload
    def ask(self, what: Literal["own_release"], /) -> dict[str, Data]: ...
    @overload
    def ask(self, what: Literal["keys"], /) -> Keys: ...
    @overload
    def ask(
        self, what: Literal["move_keys"], /, *, shown: dict[str, dict[str, str]], state: str | None, preserve: bool
    ) -> None: ...
    @overload
    def ask(self, what: Literal["preseed"], /, *, minion_id: str, key: str, standby: bool = ...) -> None: ...
    @overload
    def ask(self, what: Literal["on_standby"], /) -> list[str]: ...
    @overload
    def ask(self, what: Literal["share_mine"], /) -> None: ...
    @overload
    def ask(self, what: Literal["settings"], /) -> dict[str, Data]: ...
    @overload
    def ask(self, what: Literal["secrets_in"], /, *, data: Data, minions: list[str]) -> list[str]: ...
    @overload
    def ask(self, what: Literal["status"], /, *, target: str, kind: str, stale_s: float) -> dict[str, Data]: ...
    @overload
    def ask(self, what: Literal["rotate"], /) -> str: ...
    @overload
    def ask(self, what: Literal["position"], /) -> int: ...
    @overload
    def ask(self, what: Literal["fire"], /, *, tag: str, data: Data, **once: Unpack[Once]) -> bool: ...
    @overload
    def ask(
        self, what: Literal["run"], /, *, function: str, positionals: Data, keywords: Data, user: str = ...
    ) -> RunnerReply: ...
    @overload
    def ask(
        self, what: Literal["errand_done"], /, *, jid: str, value: Data, retcode: int, raised: bool
    ) -> RunnerReply: ...

    @overload
    def stream(
        self, what: Literal["deliver"], /, *, jid: str, minions: list[str], **how: Unpack[DeliverFields]
    ) -> Iterator[JobEvent]: ...
    @overload
    def stream(
        self, what: Literal["events"], /, *, tagmatch: str, after: int, seconds: float
    ) -> Iterator[tuple[str, Data, int]]: ...
    @overload
    def stream(self, what: Literal["watch_rollout"], /, *, rollout_id: str) -> Iterator[dict[str, Data]]: ...
    @overload
    def stream(self, what: Literal["backup"], /) -> Iterator[bytes]: ...
    @overload
    def stream(self, what: Literal["run", "wheel"], /, **call: Data) -> Generator[Data, None, RunnerReply]: ...


def master_folder(options: Mapping[str, Data]) -> str:
    return os.path.join(own_folders(master_user.home(MasterOptions(options))).state, "master")


def master_id(options: MasterOptions) -> str:
    return str(options.id or f"{os.uname().nodename}_master")


def connect(options: Mapping[str, Data]) -> MasterSocket:
    return Client(master_folder(options), "master", user_name())


class RetryingClient(Client):
    """For work that is under way: it waits out a restart of the master. `chain` is the reactions that led to it."""

    def __init__(self, folder: str, chain: tuple[str, ...] = ()) -> None:
        super().__init__(folder, "master")
        self._chain = chain

    def stream(self, kind: str, /, **fields: object) -> Generator[Any, None, Any]:
        return _retried(super().stream, kind, {**fields, "chain": self._chain})


def watch(master: MasterSocket, kind: str, /, **fields: object) -> Iterator[Any]:
    """Stream what may be asked for twice, also across a restart of the master."""
    return _retried(master.stream, kind, fields)


def _retried(
    stream: Callable[..., Any],
    kind: str,
    fields: dict[str, object],
) -> Generator[Any, None, Any]:
    deadline = time.monotonic() + MASTER_AWAY_S
    while True:
        try:
            return (yield from stream(kind, **fields))
        except Gone as error:
            if was_heard := error.hint is None:
                deadline = time.monotonic() + MASTER_AWAY_S
            if (was_heard and kind not in _REPEATABLE) or time.monotonic() >= deadline:
                raise
            time.sleep(0.2)


def known_minions(options: Mapping[str, Data]) -> dict[str, Data]:
    """Return the grains of each."""
    return dict(connect(options).ask("run", function="cache.grains", positionals=[], keywords={})["return"])


def key_states(word: str) -> list[str]:
    for start, states in KEY_LISTS.items():
        if word.startswith(start):
            return states
    raise Error(f"{word} is not a list of keys", hint="use accepted, denied, unaccepted, rejected or all")


def events(master: MasterSocket, jid: str, minions: list[str], **pace: Unpack[PaceFields]) -> Iterator[JobEvent]:
    """Have a stored job delivered, and yield what becomes of each target, also across a restart of the master."""
    left, gone_since, resumed = dict.fromkeys(minions), None, False
    while True:
        try:
            for event in master.stream("deliver", jid=jid, minions=list(left), resumed=resumed, **pace):
                gone_since = None
                if not event.keys() & {"running", "state"}:
                    left.pop(event["id"], None)
                yield event
            return
        except Gone as error:
            if error.hint is None:  # it was there until just now
                gone_since = time.monotonic()
            if time.monotonic() - (gone_since := gone_since or time.monotonic()) > MASTER_AWAY_S:
                raise
            resumed = True
            time.sleep(0.2)


def endings(events: Iterable[JobEvent]) -> dict[str, JobEvent]:
    return {event["id"]: event for event in events if "return" in event or "missing" in event}


def returner_settings(config: str | None, keywords: Data) -> dict[str, Data]:
    """Return them as a job's extras."""
    if not isinstance(keywords or {}, Mapping):
        raise Error("the settings of a returner must be a mapping", hint="as in '{db: archive}'")
    return {key: value for key, value in (("ret_config", config), ("ret_kwargs", keywords)) if value}


def user_name() -> str:
    import pwd

    if sudoer := os.environ.get("SUDO_USER"):
        return f"sudo_{sudoer}"
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
