"""`natron hosts export`: the fleet's stored grains, for `natron diff` and `natron lint` away from the master."""

from __future__ import annotations

import json

from natron.cli import estate
from natron.cli.common import Parser, read_master_config
from natron.host.secrets import Secrets
from natron.remote.resolved import pillar_keys
from natron.render.filters.formats import jsonable


def main(words: list[str]) -> int:
    parser = Parser("hosts", "export", one_host=False)
    parser.epilog = (
        "It prints JSON. Grains that look like secrets are left hidden. Of the pillar it has only the top keys' names."
    )
    parser.add_argument("action", choices=["export"], help="print each accepted minion's grains, and the nodegroups")
    master = read_master_config(parser.parse_args(words))
    hosts, options, *_ = estate.of_the_master(master)
    known = sorted((name, grains) for name, grains in hosts.items() if grains)
    keys = dict(pillar_keys(*estate.open_master(master, hosts.values()), known, estate.link(master)))
    for name, grains in hosts.items():
        (secrets := Secrets()).learn(grains)
        hosts[name] = {key: secrets.hide_within(value) for key, value in grains.items()}
    exported = {
        "format": estate.FORMAT,
        "options": options,
        "hosts": dict(sorted(hosts.items())),
        "pillar_keys": {name: each.every for name, each in keys.items()},
        "merged_keys": {name: each.merged for name, each in keys.items() if each.merged},
    }
    print(json.dumps(exported, indent=1, default=jsonable))
    return 0
