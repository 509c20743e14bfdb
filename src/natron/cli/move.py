"""`natron move`: take a running Salt fleet to natron, some hosts at a time, or back."""

from __future__ import annotations

import argparse
import json
import sys
from typing import TYPE_CHECKING

from natron import config
from natron.arguments.command_line import batch_size
from natron.cli import targets
from natron.cli.common import Parser, read_master_config, wants_colour
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import require_libraries
from natron.report import Style
from natron.util.folders import own_folders

if TYPE_CHECKING:
    from natron.host import Host
    from natron.move.report import Report
    from natron.move.salt import Salt

STEPS = {
    "check": "says whether natron supports all that each host uses",
    "enrol": "installs natron's minion beside Salt's, on standby",
    "compare": "has both do a dry run, and shows where they differ",
    "switch": "hands schedules, beacons and the mine to natron, and stops Salt's minion",
    "back": "reverses that",
}
_ONLY_FOR = {"package": "enrol", "master": "enrol", "wait": "switch", "without_mine": "switch"}
_WAIT_S = 600


def main(words: list[str]) -> int:
    require_libraries()
    if words == ["join"]:
        return _join()
    from natron.move.salt import Salt, Target
    from natron.runtime import Session

    args = _parse(words)
    options = read_master_config(args)
    master = Session(config.with_defaults(options), own_folders(options.natron_home))
    salt = Salt(master, args.timeout)
    if not (hosts := salt.hosts(Target(args.target or "*", args.kind))):
        print("error: no minion of Salt's matches the target", file=sys.stderr)
        return targets.NO_TARGET
    report = _take_step(args, options, master, salt, hosts)
    print(json.dumps(report.data(), indent=2) if args.json else report.text(Style(wants_colour(args, options))))
    return targets.FAILED if report.failed else 0


def _parse(words: list[str]) -> argparse.Namespace:
    parser = Parser("move", f"[OPTION...] {'|'.join(STEPS)} TARGET", one_host=False)
    parser.epilog = " ".join(f"`{step}` {what}." for step, what in STEPS.items()) + " Run them on Salt's master."
    targets.add_target_options(parser)
    add = parser.add_argument
    add("step", choices=STEPS, help=argparse.SUPPRESS)
    add("target", nargs="?", help=argparse.SUPPRESS)
    add("--package", action="append", metavar="FILE", help="enrol: a tarball, .deb or .rpm of natron; may be repeated")
    add("--master", metavar="HOST", help="enrol: natron's master (default: the host that Salt's minion uses)")
    add("--wait", type=float, metavar="SECONDS", help=f"switch: for Salt's running jobs to end (default: {_WAIT_S})")
    add("--without-mine", action="store_true", default=None, help="switch: even if the mine cannot be shared")
    add("-b", "--batch", default="50", metavar="N[%]", help="how many hosts at a time (default: 50)")
    add("-t", "--timeout", type=float, default=30, metavar="SECONDS", help="how long a minion may stay silent")
    add("--json", action="store_true", help="print the outcome of each host, for programs")
    args = parser.parse_intermixed_args(words)
    if not args.target and (args.step != "check" or args.kind != "glob"):
        parser.error(f"name a target, as in `natron move {args.step} 'web*'`")
    for key, step in _ONLY_FOR.items():
        if getattr(args, key) is not None and args.step != step:
            parser.error(f"--{key.replace('_', '-')} is for {step}")
    if not (0 < args.timeout < 1e9 and 0 <= (args.wait or 0) < 1e9):
        parser.error("--timeout and --wait take a positive number of seconds")
    return args


def _take_step(args: argparse.Namespace, options: MasterOptions, master: Host, salt: Salt, hosts: list[str]) -> Report:
    from natron.move import check, compare, enrol, switch
    from natron.move.fleet import Fleet
    from natron.move.packages import Package

    if args.step == "check":
        return check.check(master, salt, hosts)
    fleet, batch = Fleet(options, args.timeout), batch_size(args.batch, len(hosts)) or len(hosts)
    if args.step == "enrol":
        offered = [Package.read(path) for path in args.package or ()]
        return enrol.enrol(salt, fleet, hosts, offered=offered, address=args.master, batch=batch)
    if args.step == "compare":
        return compare.compare(salt, fleet, hosts, batch=batch)
    if args.step == "switch":
        wait = _WAIT_S if args.wait is None else args.wait
        return switch.switch(salt, fleet, hosts, batch=batch, wait=wait, share_mine=not args.without_mine)
    return switch.back(salt, fleet, hosts, batch=batch)


def _join() -> int:
    """`enrol` has Salt run this on each host."""
    from natron.move.join import join

    try:
        settings = json.load(sys.stdin)
        if not settings.keys() >= {"id", "master", "master_finger", "salt_config_dir"}:
            raise ValueError
    except (ValueError, AttributeError):
        raise Error("`natron move join` is run by `natron move enrol`, which gives it its settings") from None
    print(json.dumps(join(settings)))
    return 0
