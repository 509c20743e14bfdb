"""The beacon that follows a log file."""

from __future__ import annotations

import os
import re

from natron.beacons import Polls, mapping
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_MOST_BYTES = 1 << 20  # in one poll; the rest waits for the next


class Tags(dict[str, re.Pattern[str]]):
    @classmethod
    def parse(cls, value: Data) -> Tags:
        rules = {tag: mapping(rule, tag, ("regex",)) for tag, rule in mapping(value, "tags").items()}
        try:
            return cls({tag: re.compile(str(rule["regex"])) for tag, rule in rules.items()})
        except (KeyError, re.error):
            raise Error("each tag needs a `regex` that is a regular expression") from None


def log(host: Host, *, file: str, tags: Tags) -> Polls:
    identity, position = (info.st_ino, info.st_size) if (info := host.files.stat(file)) else (None, 0)
    while True:
        data = b""
        if host.files.is_file(file):
            with open(file, "rb") as stream:
                info = os.fstat(stream.fileno())
                if info.st_ino != identity or info.st_size < position:  # it has been rotated
                    identity, position = info.st_ino, 0
                stream.seek(position)
                data = stream.read(_MOST_BYTES)
        if b"\n" in data or len(data) < _MOST_BYTES:
            data = data[: data.rfind(b"\n") + 1]  # the last line may be half written
        position += len(data)
        yield [
            {"tag": tag, "match": "yes", "raw": line, "error": ""}
            for line in data.decode(errors="replace").splitlines()
            for tag, pattern in tags.items()
            if pattern.match(line)
        ]
