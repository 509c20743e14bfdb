"""`natron hosts export`: the fleet's stored grains, for `natron diff` and `natron lint` away from the master."""

from __future__ import annotations

import json

from natron import config
from natron.cli import estate
from natron.cli.common import Parser, read_master_config
from natron.host.secrets import Secrets
from natron.remote.resolved import checked_out, pillar_keys
from natron.render.filters.formats import jsonable
from natron.runtime import Session
from natron.util.folders import own_folders


def main(words: list[str]) -> int:
    parser = Parser("hosts", "export", one_host=False)
    parser.epilog = (
        "It prints JSON. Grains that look like secrets are left hidden. Of the pillar it has only the top keys' names."
    )
    parser.add_argument("action", choices=["export"], help="print each accepted minion's grains, and the nodegroups")
    master = read_master_config(parser.parse_args(words))
    hosts, options, _ = estate.of_the_master(master)
    host = Session(config.with_defaults({**master, "id": "master"}), own_folders(master.natron_home))
    known = sorted((name, grains) for name, grains in hosts.items() if grains)
    keys = dict(pillar_keys(host, {**master, **checked_out(host)}, known, estate.link(master)))
    for name, grains in hosts.items():
        (secrets := Secrets()).learn(grains)
        hosts[name] = {key: secrets.hide_within(value) for key, value in grains.items()}
    exported = {"format": estate.FORMAT, "options": options, "hosts": dict(sorted(hosts.items()))}
    print(json.dumps({**exported, "pillar_keys": keys}, indent=1, default=jsonable))
    return 0
