"""`natron upgrade`: replace the minions' package in waves. A host that does not come back takes it back by itself."""

from __future__ import annotations

import argparse
import os
import re
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple

from natron.arguments.command_line import parse_share
from natron.cli import INTERRUPTED, targets
from natron.cli.common import Parser, read_master_config
from natron.cli.cp import stage
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import client
from natron.fleet.master.rollouts.record import in_waves
from natron.host.link import JobEvent
from natron.report import printable
from natron.util.data import Data

_TARBALL = r"natron-(?P<version>\w[\w.+~-]*)-linux-(?P<machine>\w+)\.tar\.gz"
_ASK_EVERY_S = 2


class Release(NamedTuple):
    version: str
    tarballs: dict[str, str]  # by processor


def main(words: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(words)
    if args.wait <= 0:
        parser.error("--wait must be more than 0")
    release, options = _release(args.packages), read_master_config(args)
    if not (minions := client.connect(options).ask("resolve", target=args.target, kind=args.kind)):
        print(f"error: no minion matches {args.target}", file=sys.stderr)
        return targets.NO_TARGET
    # Asked first, so that the canary is a host that really changes.
    found = client.endings(_job(options, minions, "agent.version"))
    current = [name for name in minions if found[name].get("return") == release.version]
    away = [name for name in minions if "missing" in found[name]]
    for name in away:
        print(printable(f"{name}: left out: {found[name]['missing']}"))
    waiting = sorted(set(minions) - {*current, *away})
    waves, allowed = in_waves(waiting, args.canary, args.waves.split(",")), parse_share(args.max_failures, len(waiting))
    upgraded = failed = 0
    try:
        for number, wave in enumerate(waves, 1):
            print(f"wave {number} of {len(waves)}", flush=True)
            for event in _upgrade(options, wave, release, args.wait):
                succeeded = event.get("retcode") == 0
                upgraded, failed = upgraded + succeeded, failed + (not succeeded)
                said = release.version if succeeded else event.get("missing") or event["return"]
                print(printable(f"{event['id']}: {said}"), flush=True)
            if failed > (allowed if number > 1 else 0):
                break
    except KeyboardInterrupt:
        print("The hosts of this wave that are not yet confirmed return to their old version.", file=sys.stderr)
        return INTERRUPTED
    counts = {"upgraded": upgraded, "current already": len(current), "failed": failed, "left out": len(away)}
    counts["not tried"] = len(waiting) - upgraded - failed
    print(", ".join(f"{count} {word}" for word, count in counts.items() if count))
    return targets.FAILED if failed else targets.MISSING if away else 0


def _parser() -> argparse.ArgumentParser:
    parser = Parser("upgrade", "[OPTION...] TARGET TARBALL...", one_host=False)
    targets.add_target_options(parser)
    add = parser.add_argument
    add("target", help=argparse.SUPPRESS)
    add("packages", nargs="+", help=argparse.SUPPRESS)
    add("--canary", default="1", metavar="N[%]", help="how many hosts go first; all of them must succeed (default: 1)")
    add("--waves", default="10%,25%,50%", metavar="N[%],...", help="the next waves' sizes (default: %(default)s)")
    add("--max-failures", default="0", metavar="N[%]", help="how many hosts may fail before it stops (default: 0)")
    add("--wait", type=float, default=120, metavar="SECONDS", help="how long a host has to come back (default: 120)")
    return parser


def _release(paths: list[str]) -> Release:
    versions, tarballs = set(), {}
    for path in paths:
        if not (named := re.fullmatch(_TARBALL, os.path.basename(path))):
            hint = "name natron-VERSION-linux-PROCESSOR.tar.gz, even for hosts that have the .deb or the .rpm"
            raise Error(f"{path} is not a tarball of natron", hint=hint)
        if not os.path.isfile(path):
            raise Error(f"there is no file {path}")
        versions.add(named["version"])
        tarballs[named["machine"]] = path
    if len(versions) > 1:
        raise Error(f"the tarballs are of several versions: {', '.join(sorted(versions))}")
    return Release(versions.pop(), tarballs)


def _upgrade(options: MasterOptions, wave: list[str], release: Release, seconds: float) -> Iterator[JobEvent]:
    """Yield how it ended on each host. Meanwhile ask each to confirm, which shows that the new version takes jobs."""
    master = client.connect(options)
    staged = {machine: stage(master, path) for machine, path in release.tarballs.items()}  # the master keeps it an hour
    pending, ended = set(wave), threading.Event()

    def confirm() -> None:
        while not ended.wait(_ASK_EVERY_S):
            try:
                for event in _job(options, sorted(pending), "agent.confirm", release.version, timeout=_ASK_EVERY_S):
                    pending.difference_update([event["id"]] if event.get("return") is True else ())
            except Error as error:
                print(error.describe("warning"), file=sys.stderr)

    threading.Thread(target=confirm, daemon=True).start()
    try:
        for event in _job(options, wave, "agent.upgrade", release.version, staged, seconds, timeout=seconds + 60):
            if "return" in event or "missing" in event:
                pending.discard(event["id"])
                yield event
    finally:
        ended.set()


def _job(
    options: MasterOptions, minions: list[str], function: str, *values: Data, timeout: float = 0
) -> Iterator[JobEvent]:
    if minions:
        master = client.connect(options)
        extras = {"user": client.user_name(), "tgt": minions, "tgt_type": "list"}
        jid = master.ask("submit", minions=minions, calls=[[function, list(values), {}]], extras=extras)
        yield from client.events(master, jid, minions, timeout=timeout or options.timeout)
