"""The commands' side of the master's socket. It needs no keys and imports next to nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Iterator, Mapping
from typing import Any

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import master_user
from natron.util.folders import own_folders
from natron.util.ipc import Client, Gone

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


def master_folder(options: Mapping[str, Any]) -> str:
    return os.path.join(own_folders(master_user.home(MasterOptions(options))).state, "master")


def master_id(options: Mapping[str, Any]) -> str:
    return str(options.get("id") or f"{os.uname().nodename}_master")


def connect(options: Mapping[str, Any]) -> Client:
    return Client(master_folder(options), "master")


class RetryingClient(Client):
    """For work that is under way: it waits out a restart of the master. `chain` is the reactions that led to it."""

    def __init__(self, folder: str, chain: tuple[str, ...], seconds: float) -> None:
        super().__init__(folder, "master")
        self._chain, self._seconds = chain, seconds

    def stream(self, kind: str, /, **fields: Any) -> Generator[Any, None, Any]:
        deadline = time.monotonic() + self._seconds
        while True:
            try:
                return (yield from super().stream(kind, **fields, chain=self._chain))
            except Gone as error:
                if was_heard := error.hint is None:
                    deadline = time.monotonic() + self._seconds
                if (was_heard and kind not in _REPEATABLE) or time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)


def known_minions(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the grains of each."""
    return dict(connect(options).ask("run", function="cache.grains", positionals=[], keywords={})["return"])


def key_states(word: str) -> list[str]:
    for start, states in KEY_LISTS.items():
        if word.startswith(start):
            return states
    raise Error(f"{word} is not a list of keys", hint="use accepted, denied, unaccepted, rejected or all")


def events(master: Client, jid: str, minions: list[str], **pace: Any) -> Iterator[dict[str, Any]]:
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


def user_name() -> str:
    import pwd

    if sudoer := os.environ.get("SUDO_USER"):
        return f"sudo_{sudoer}"
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
