"""`natron lint`: find what is wrong with a tree, on any machine, without changing anything."""

from __future__ import annotations

import argparse

from natron import config, saltyaml
from natron.cli import estate, folder
from natron.cli.checkouts import Checkouts
from natron.cli.common import Parser, wants_colour
from natron.config import Options
from natron.errors import Error, Where
from natron.lint import formats, lint, platforms
from natron.lint.fleet import representatives
from natron.lint.hosts import READ_ONLY, LintHost
from natron.lint.samples import Sample
from natron.remote.resolved import Answers
from natron.report import Style
from natron.runtime import Session
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import own_folders


def main(words: list[str]) -> int:
    parser = Parser("lint", "[OPTION...] [FOLDER] [SLS...]")
    parser.epilog = f"{folder.HELP} --as takes {', '.join(platforms.NAMES)}."
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    examples = "such as ubuntu-24.04,rocky-9; default: this machine, or on a master its minions"
    add("--as", dest="machines", default="", metavar="NAMES", help=examples)
    add("--facts", action="append", default=[], metavar="FILE", help="as the host whose `natron facts --json` this is")
    add("--format", choices=formats.FORMATS, default="text", help="default: text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--strict", action="store_true", help="exit with 1 for warnings too")
    args = parser.parse_intermixed_args(words)
    configured = estate.Configured(args)
    options, names = folder.tree_options(args, args.words, configured.read)
    machines: dict[str, Data] = {name: platforms.facts_of(name) for name in args.machines.replace(",", " ").split()}
    machines.update((path, _saved_facts(path)) for path in args.facts)
    options["id"] = args.id or options.get("id")
    fleet: dict[str, Answers] = {}
    checkouts = None
    if configured.master:
        host = Session(config.with_defaults(options), own_folders(configured.master.natron_home))
        minions = {} if machines else configured.minions(host, args.id)
        checkouts = Checkouts(host, folder.split(args.words)[0], minions.values())
        options = {**options, **checkouts.options}
        if not machines and (machines := _of_the_fleet(host, options, minions, args.id)):
            fleet = configured.answers(host, machines)
    machines = machines or {"this machine": None}
    findings = lint(options, own_folders(), machines, names, chosen_id=bool(args.id), fleet=fleet)
    if checkouts:
        findings = [each.with_paths(checkouts.named) for each in findings]
    print(formats.FORMATS[args.format](findings, Style(wants_colour(args, Options(options)))))
    return int(any(each.severity == "error" or (args.strict and each.severity == "warning") for each in findings))


def _of_the_fleet(host: Session, options: Data, minions: dict[str, Data], chosen: str | None) -> dict[str, Data]:
    guarded = LintHost(config.with_defaults(options), host.folders, {}, {}, Sample(host.options.id))
    with READ_ONLY.enforced():
        names = minions.keys() & {chosen} if chosen or not minions else representatives(guarded, minions)
    return {name: {**minions[name], "id": name} for name in names}


def _saved_facts(path: str) -> dict[str, Data]:
    facts = saltyaml.load_file(path, Cache(None))
    if isinstance(facts, dict) and len(facts) == 1:  # under a host's name, as `grains.items` prints them
        (facts,) = facts.values()
    if not isinstance(facts, dict) or "os" not in facts:
        raise Error("this is not a host's facts", hint="save them with `natron facts --json`", where=Where(path))
    return facts
