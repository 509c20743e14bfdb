"""Checksums, as `source_hash` gives them and as checksum files list them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from natron.errors import Error
from natron.host.files import Blob

ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}  # by hexadecimal digits


class Checksum(NamedTuple):
    algorithm: str
    digest: str

    def __str__(self) -> str:
        return f"{self.algorithm}={self.digest}"

    @classmethod
    def parse(cls, text: str) -> Checksum:
        """Read `DIGEST`, `sha256=DIGEST` or `sha256:DIGEST`."""
        named, _, digest = text.strip().lower().replace(":", "=").rpartition("=")
        algorithm = ALGORITHMS.get(len(digest))
        if not algorithm or digest.strip("0123456789abcdef"):
            raise Error(
                f"{text} is neither a checksum nor the URL of a checksum file",
                hint=f"give the whole digest, in hexadecimal, by one of {', '.join(ALGORITHMS.values())}",
            )
        if named not in ("", algorithm):
            raise Error(f"{text} is not a {named} checksum: it has the length of {algorithm}")
        return cls(algorithm, digest)

    def matches(self, blob: Blob) -> bool:
        return blob.digest(self.algorithm) == self.digest


def entries(text: str) -> Iterator[tuple[Checksum, list[str]]]:
    """Yield each line's checksum with the names that the line may give it, in GNU, BSD, reversed or Debian layout."""
    for line in text.splitlines():
        if line.lstrip().startswith("#"):
            continue
        words = re.finditer(r"(?<![^\s=:\\\"'])[0-9a-fA-F]{32,}(?![^\s\"',])", line)
        if word := next((word for word in words if len(word[0]) in ALGORITHMS), None):
            before, after = line[: word.start()].strip(" \t=:\\"), line[word.end() :].strip().removeprefix("*")
            if before.endswith(")"):
                before = before[:-1].partition("(")[2]
            without_size = re.sub(r"^\d+\s+", "", after)
            names = [name for name in (after, without_size, before) if name and name != "-"]
            yield Checksum.parse(word[0]), [name for name in names if name.lower() not in ALGORITHMS.values()]


def choose(text: str, names: Sequence[str], exact_name: str | None = None) -> Checksum | None:
    """Return the strongest checksum for the first of `names` that is listed, or else the only file's."""
    listed = list(entries(text))
    ranked = [
        [checksum for checksum, given in listed if exact_name and _plain(exact_name) in map(_plain, given)],
        *([checksum for checksum, given in listed if name in map(_plain, given)] for name in names),
        *([checksum for checksum, given in listed if name in map(posixpath.basename, given)] for name in names),
        [checksum for checksum, given in listed if not given],
        [checksum for checksum, _ in listed] if len({tuple(given) for _, given in listed}) == 1 else [],
    ]
    return next((max(found, key=lambda checksum: len(checksum.digest)) for found in ranked if found), None)


def _plain(name: str) -> str:
    return name.removeprefix("./")
