"""`natron minion`: the daemon."""

from __future__ import annotations

import os

from natron.cli.common import Parser, open_session, read_role
from natron.config.minion import MinionOptions
from natron.errors import Error
from natron.fleet import require_libraries


def main(words: list[str]) -> int:
    parser = Parser("minion", "[OPTION...]")
    parser.add_argument("--master", metavar="HOST", help="the master, in place of the configured one")
    parser.add_argument("--finger", action="store_true", help="print this minion's fingerprint, and do not start")
    args = parser.parse_args(words)
    if not hasattr(os, "fork"):
        raise Error("a minion needs Linux or macOS", hint="`natron call --local` works here")
    require_libraries()
    from natron.fleet import daemon
    from natron.fleet.keys import Keypair
    from natron.fleet.minion.service import Minion
    from natron.fleet.minion.worker import Workers
    from natron.util.folders import private

    configured = read_role(args, "minion", MinionOptions)
    host = open_session(args, {**configured, "master": args.master or configured.get("master")}, "minion")
    if args.finger:
        print(Keypair.at(os.path.join(private(host.folders.state, "minion"), "minion")).public.fingerprint())
    else:
        daemon.start_log(configured, args.log_level)
        daemon.run(Minion(Workers(MinionOptions(host.options), host.folders)).serve())
    return 0
