"""`natron cp`: salt-cp, for files of any size."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator

from natron.cli import connection
from natron.cli import exec as execute
from natron.errors import Error
from natron.fleet.client import MasterSocket

CHUNK = 256 << 10


def main(words: list[str]) -> int:
    parser = execute.new_parser("cp", "[OPTION...] TARGET SOURCE... DESTINATION")
    parser.add_argument("--chunked", "-n", "--no-compression", action="store_true", help="needless: all goes in chunks")
    args = parser.parse_with_defaults(["--chunked" if word == "-C" else word for word in words], "salt-cp")
    if len(args.words) < 3:
        parser.error("name a target, a source and a destination")
    target, *sources, destination = args.words
    options, master = connection.connect(args)
    found = [pair for source in sources for pair in _files(source)]
    if len(dict(found)) < len(set(found)):
        raise Error("two sources have the same name, so one would overwrite the other")
    files = {name: stage(master, path) for name, path in found}
    into_folder = len(sources) > 1 or os.path.isdir(sources[0]) or destination.endswith("/")
    return execute.send(args, options, master, target, [["cp.receive", [files, destination, into_folder], {}]])


def _files(source: str) -> Iterator[tuple[str, str]]:
    """Yield each file's name at the destination, and its path here."""
    source = os.path.abspath(source)
    if not os.path.exists(source):
        raise Error(f"there is no file {source}")
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(source) for name in names] or [source]
    yield from ((os.path.relpath(path, os.path.dirname(source)), path) for path in paths if os.path.isfile(path))


def stage(master: MasterSocket, path: str) -> dict[str, object]:
    name, digest, count = os.urandom(16).hex(), hashlib.sha256(), 0
    with open(path, "rb") as stream:
        while data := stream.read(CHUNK):
            master.ask("stage", name=name, index=count, data=data)
            digest.update(data)
            count += 1
    return {"name": name, "count": count, "digest": digest.hexdigest(), "mode": os.stat(path).st_mode & 0o777}
