"""Write the audit log: a line of JSON for each login, call and refusal."""

from __future__ import annotations

import os
from datetime import datetime, timezone

from natron.fleet.daemon import log
from natron.host.secrets import Secrets
from natron.web import Refusal, bodies

FORMAT = 1
_LONGEST_FIELD = 16 << 10  # so that one request cannot fill the disk


class Audit:
    def __init__(self, path: str) -> None:
        self._path = path
        self._append(b"")  # a path that cannot be written should show at the start

    def note(self, action: str, user: str | None, address: str, **details: object) -> None:
        """What cannot be recorded is not done."""
        (secrets := Secrets()).learn_typed(details)
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        head = {"format": FORMAT, "time": now, "action": action, "user": user, "address": address}
        shown = {key: _short(value) for key, value in secrets.hide_within(details).items()}
        try:
            self._append(bodies.to_json({**head, **shown}).encode() + b"\n")
        except OSError as error:
            log.error("cannot write to %s: %s", self._path, error.strerror)
            raise Refusal(503, "the audit record cannot be written, so nothing was done") from None

    def _append(self, line: bytes) -> None:
        """The file is opened each time, so it can be rotated without a signal."""
        with open(os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600), "ab") as out:
            out.write(line)


def _short(value: object) -> object:
    text = bodies.to_json(value)
    return value if len(text) <= _LONGEST_FIELD else f"{text[:_LONGEST_FIELD]}..."
