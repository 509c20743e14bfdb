"""`natron diff`: what a change will do to every host, before it is merged."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile

from natron import config, match
from natron.cli import estate
from natron.cli.common import Parser, read_config, wants_colour
from natron.diff import effects, formats, read
from natron.diff.groups import groups
from natron.diff.revisions import is_within, revisions
from natron.diff.site import Site, Subject, Task
from natron.errors import Error, did_you_mean
from natron.facts.grains import Grains
from natron.lint import platforms
from natron.report import Style, printable
from natron.runtime import Session
from natron.util.data import merge
from natron.util.folders import own_folders

REFUSED = 2
_NO_GRAINS = "this minion has never sent its grains"
GATES = {
    "errors": lambda effect: effect.errors,
    "removed": lambda effect: any(each.kind == "removed" for each in effect.states),
    "restarts": lambda effect: any(each.does.endswith(("restarts", "reloads")) for each in effect.reactions),
    "unknown": lambda effect: effect.unknown or formats.is_not_compared(effect),
    "changes": effects.Effect.is_change,
}


def main(words: list[str]) -> int:
    args = _parser().parse_intermixed_args(words)
    if sys.platform != "linux":
        hint = "run it on Linux, as in CI or a virtual machine"
        raise Error("a comparison runs the tree's templates, and only Linux can isolate them", hint=hint)
    with tempfile.TemporaryDirectory(prefix="natron-diff-") as scratch:
        os.mkdir(os.path.join(scratch, "empty"))
        report = _compare(args, os.path.realpath(scratch))
    if args.targets:
        print(",".join(report.hosts()))
    else:
        style = Style(wants_colour(args, config.Options()), state_verbose=args.verbose)
        print(formats.FORMATS[args.format](report, style))
    if len(left_out := report.hosts(formats.is_not_compared)) == report.total:
        raise Error("no host compiles under either revision, so nothing was compared")
    if args.targets and left_out:
        hint = "run it without --targets to see why; --fail-on unknown refuses this"
        _warn(f"these may change too, but were not compared: {_listed(left_out)}", hint)
    refusals = [f"--fail-on {gate}: {_listed(hosts)}" for gate in args.fail_on if (hosts := report.hosts(GATES[gate]))]
    if args.max_hosts is not None and len(report.hosts()) > args.max_hosts:
        refusals.append(f"--max-hosts {args.max_hosts}: the change affects {len(report.hosts())}")
    for refusal in refusals:
        print(f"refused by {refusal}", file=sys.stderr)
    return REFUSED if refusals else 0


def _parser() -> Parser:
    parser = Parser("diff", "[OPTION...] [OLD] [NEW]", one_host=False)
    parser.epilog = f"It exits with {REFUSED} if a gate refuses the change. --as takes {', '.join(platforms.NAMES)}."
    add = parser.add_argument
    add(
        "old", nargs="?", metavar="OLD", help="a git revision or a folder; default: the merge base with the main branch"
    )
    add("new", nargs="?", metavar="NEW", help="the same; default: the working copy")
    add("--hosts", metavar="FILE", help="from `natron hosts export`; default: the master's, on a master")
    add("--as", dest="machines", type=_words, default=[], metavar="NAMES", help="made-up hosts, such as debian-12")
    add("--only", metavar="TARGET", help="only the hosts that this compound target matches")
    add("--sls", type=_words, default=[], metavar="NAMES", help="give every host these, in place of the top file")
    add("--pillar", metavar="FILE", help="a file of the revisions to lay over the pillar, such as pillar.example")
    add("--saltenv", metavar="NAME", help="the environment that the revisions are of, and of hosts that set none")
    add("--pillarenv", metavar="NAME", help="the same for the pillar")
    add("--format", choices=formats.FORMATS, default="text", help="default: text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--targets", action="store_true", help="print only the affected hosts, for `natron rollout -L`")
    add("--fail-on", type=_gates, default=[], metavar="KINDS", help=f"refuse the change for any of {','.join(GATES)}")
    add("--max-hosts", type=int, metavar="N", help="refuse a change that affects more hosts")
    add("-v", "--verbose", action="store_true", help="show every host, value and line")
    return parser


def _compare(args: argparse.Namespace, scratch: str) -> formats.Report:
    plain = Session(config.with_defaults({"id": "diff"}), own_folders())
    old, new = revisions(plain, args.old, args.new, scratch)
    own_config = _within(config.folders(args.config_dir)[0], [old.home, new.home])
    master = None if own_config else estate.master_options(args)
    options = config.Options() if own_config else master or read_config(args)
    hosts = estate.read(args.hosts) if args.hosts else None
    if not (hosts or args.machines or master):
        raise Error("there are no hosts to compare for", hint="give --hosts FILE, or --as debian-12")
    hosts = hosts or (estate.Estate({}, {}) if args.machines else estate.of_the_master(options))
    chosen = {key: name for key in ("saltenv", "pillarenv") if (name := getattr(args, key))}
    complete = config.with_defaults({**options, **hosts.options, **chosen, "id": "diff"})
    host = Session(complete, own_folders(complete.natron_home))
    site = Site(host, (old, new), hosts.hosts.values(), is_master=bool(master))
    tasks = [Task(site.view(each, own_config), {}, args.sls, args.pillar) for each in (old, new)]
    subjects = {name: Subject(name, each, failure=None if each else _NO_GRAINS) for name, each in hosts.hosts.items()}
    subjects.update(_made_up(host, tasks, args.machines, scratch))
    if args.only:
        targets = {name: match.Subject(*each[:2], {}, complete.nodegroups) for name, each in subjects.items()}
        subjects = {name: subjects[name] for name in targets if match.matches(args.only, "compound", targets[name])}
    if not subjects:
        raise Error(f"no host matches {args.only}" if args.only else "there are no hosts to compare for")
    _warn_of_other_branches(site, subjects)
    asked = site.subjects(subjects, estate.link(master) if master else None)
    try:
        asked = _with_lacking(host, tasks[0]._replace(subjects=asked), hosts, scratch)
        comparison = effects.Comparison(*read(host, [task._replace(subjects=asked) for task in tasks], scratch))
        grouped = groups((name, comparison.effect(name)) for name in sorted(asked))
    except (LookupError, TypeError, AttributeError):
        raise Error("the tree's own Python has garbled what its process found") from None
    if comparison.is_empty():
        _warn("no host gets any state under either revision", "see the top file, and the environment that it names")
    return formats.Report(old.label, new.label, len(asked), grouped)


def _warn_of_other_branches(site: Site, subjects: dict[str, Subject]) -> None:
    found: dict[tuple[str, str], list[str]] = {}
    for name, subject in sorted(subjects.items()):
        if each := next(site.other_branches(subject), None):
            found.setdefault(each, []).append(name)
    for (option, name), hosts in found.items():
        message = f"the revisions do not stand for the {option} {name} of {_listed(hosts)}"
        _warn(message, f"if the change is for that branch, give --{option} {name}")


def _warn(message: str, hint: str) -> None:
    print(printable(Error(message, hint=hint).describe("warning")), file=sys.stderr)


def _with_lacking(host: Session, old: Task, hosts: estate.Estate, scratch: str) -> dict[str, Subject]:
    """A key that the master has and the old revision does not give is from elsewhere, and not one that is removed."""
    subjects = dict(old.subjects)
    if any(hosts.pillar_keys.values()):
        for part in read(host, [old._replace(wants="keys")], scratch)[0]:
            for name, given in part["hosts"].items():
                lacking = {*hosts.pillar_keys.get(name, ())}.difference(given).union(hosts.merged_keys.get(name, ()))
                subjects[name] = subjects[name]._replace(lacking=frozenset(lacking))
    return subjects


def _made_up(host: Session, tasks: list[Task], machines: list[str], scratch: str) -> dict[str, Subject]:
    """Return a host of each platform, and one for each target that the top files of either revision have."""
    if not machines:
        return {}
    core = {**Grains(host, None), "configured_options": {}}
    plain = {name: Subject(name, {**core, **platforms.facts_of(name)}) for name in map(str.lower, machines)}
    made = dict(plain)
    for (answer,) in read(host, [task._replace(subjects=plain, wants="samples") for task in tasks], scratch):
        for name, subject in plain.items():
            for host_id, more, purpose in answer["hosts"][name]:
                made[f"{name} {purpose.replace('match', 'as', 1)}"] = Subject(host_id, merge(subject.grains, more))
    return made


def _within(folder: str, homes: list[str]) -> str | None:
    """A configuration that lies in a revision is a part of the change, and is read only in isolation."""
    return next((os.path.relpath(os.path.realpath(folder), home) for home in homes if is_within(folder, home)), None)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _gates(text: str) -> list[str]:
    for word in _words(text):
        if word not in GATES:
            raise argparse.ArgumentTypeError(f"{word} is not known; {did_you_mean(word, GATES) or ', '.join(GATES)}")
    return _words(text)


def _listed(hosts: list[str]) -> str:
    return ", ".join(hosts[:3]) + (f" and {len(hosts) - 3:,} more" if hosts[3:] else "")
