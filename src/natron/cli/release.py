"""`natron release`: list the releases, and the hosts that are on each."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator

from natron.cli import connection
from natron.cli.common import Parser
from natron.cli.rollout import call_runner, describe_commits
from natron.errors import Error
from natron.report import printable
from natron.report.words import counted, some
from natron.util.data import Data


def main(words: list[str]) -> int:
    parser = Parser("release", "[OPTION...] [RELEASE]", one_host=False)
    parser.add_argument("name", nargs="?", metavar="RELEASE", help="show this one alone, with all its hosts")
    parser.add_argument("--json", action="store_true", help="print them for programs")
    connection.add_options(parser)
    args = parser.parse_args(words)
    releases = call_runner(connection.connect(args)[1], "release.list")
    if args.name and args.name not in releases:
        raise Error(f"there is no release {args.name}", hint="`natron release` lists those that are kept")
    shown = {args.name: releases[args.name]} if args.name else releases
    if args.json:
        print(json.dumps(shown, indent=2))
        return 0
    for name, release in shown.items():
        print(printable("\n  ".join(_lines(name, release, whole=bool(args.name)))))
    if not any(release["latest"] for release in releases.values()):
        print("Releases are not pinned, so every host gets the tree as it is. `releases: pinned` changes that.")
    return 0


def _lines(name: str, release: dict[str, Data], *, whole: bool) -> Iterator[str]:
    listed = ", ".join if whole else some
    yield f"{name}{' (latest)' * release['latest']}  taken {_moment(release['taken'])} by {release['user']}"
    yield from describe_commits(release["commits"])
    if hosts := release["hosts"]:
        yield f"{counted(len(hosts), 'host')}: {listed(hosts)}"
    else:
        yield "no hosts" + (f"; it expires {_moment(release['expires'])}" if release["expires"] else "")
    if release["behind"]:
        yield f"behind their peers: {listed(release['behind'])}"


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
