"""Write the audit log: a line of JSON for each login, call and refusal."""

from __future__ import annotations

import json
import os
from datetime import datetime, timezone

from natron.fleet.daemon import log, seen_secrets
from natron.host.secrets import Secrets
from natron.util.data import Data
from natron.util.ipc import Unavailable
from natron.util.json_text import to_json

FORMAT = 1
_LONGEST_FIELD = 16 << 10  # so that one request cannot fill the disk


class Audit:
    def __init__(self, path: str) -> None:
        self._path = path

    async def note(self, action: str, user: str | None, address: str, **details: Data) -> None:
        """What cannot be recorded is not done."""
        (secrets := Secrets(seen_secrets.within(details))).learn_typed(details)
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        head = {"format": FORMAT, "time": now, "action": action, "user": user, "address": address}
        shown = {key: _short(value) for key, value in secrets.hide_within(details).items()}
        self._append(json.dumps({**head, **shown}).encode() + b"\n")

    def require_writable(self) -> None:
        self._append(b"")

    def _append(self, line: bytes) -> None:
        """The file is opened each time, so it can be rotated without a signal."""
        try:
            with open(os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600), "ab") as out:
                out.write(line)
        except OSError as error:
            log.error("cannot write to %s: %s", self._path, error.strerror)
            raise Unavailable("the audit log cannot be written, so nothing was done") from None


def _short(value: Data) -> Data:
    text = to_json(value)
    return json.loads(text) if len(text) <= _LONGEST_FIELD else f"{text[:_LONGEST_FIELD]}..."
