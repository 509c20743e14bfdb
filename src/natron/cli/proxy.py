"""`natron proxy`: the daemon that is a minion for each of many devices."""

from __future__ import annotations

import os

from natron import config
from natron.cli.common import Parser, read_role
from natron.config.minion import ProxyOptions
from natron.config.review import check
from natron.errors import Error
from natron.fleet import require_libraries
from natron.util.folders import own_folders, private


def main(words: list[str]) -> int:
    parser = Parser("proxy", "--proxyid ID [OPTION...]", one_host=False)
    parser.add_argument("--proxyid", action="append", metavar="ID", help="a device or a deltaproxy; may be repeated")
    parser.add_argument("--master", metavar="HOST", help="the master, in place of the configured one")
    parser.add_argument("--finger", action="store_true", help="print the fingerprint of each ID, and do not start")
    args = parser.parse_args(words)
    if os.name != "posix":
        raise Error("a proxy needs Linux or macOS")
    require_libraries()
    from natron.fleet import daemon
    from natron.fleet.keys import Keypair
    from natron.fleet.minion.proxy import Proxy, folders_of

    configured = read_role(args, "proxy", ProxyOptions)
    warnings = check(configured, "minion")
    given = {"master": args.master or configured.get("master"), "log_level": args.log_level or configured.log_level}
    options, folders = ProxyOptions(config.with_defaults({**configured, **given})), own_folders(configured.natron_home)
    ids = dict.fromkeys(args.proxyid or filter(None, [options.id]))
    if not ids:
        parser.error("name a device with --proxyid")
    if options.master_type == "disable":
        raise Error("a proxy needs a master")
    homes = {name: folders_of(folders, name) for name in ids}
    private(folders.state)
    if args.finger:
        for name, home in homes.items():
            print(name, Keypair.at(os.path.join(private(home.state, "minion"), "minion")).public.fingerprint())
    else:
        daemon.start_log(configured, args.log_level)
        daemon.run(Proxy(options, folders, ids).serve(), warnings)
    return 0
