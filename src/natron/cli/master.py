"""`natron master`: the daemon, and the upkeep of what it stores."""

from __future__ import annotations

import os
import sys

from natron.cli.common import Parser, read_master_config
from natron.config.master import MasterOptions
from natron.config.review import check
from natron.errors import Error
from natron.fleet import client, require_libraries
from natron.util.folders import own_folders, private


def main(words: list[str]) -> int:
    parser = Parser("master", "[OPTION...]", one_host=False)
    action = parser.add_mutually_exclusive_group().add_argument
    action("--backup", metavar="FILE", help="write the running master's secrets, keys and job history to FILE")
    action("--restore", metavar="FILE", help="make this machine the master of that backup, from its next start")
    action("--write-cluster", metavar="FOLDER", help="write the files of a nats-server for each node in `broker`")
    args = parser.parse_args(words)
    options = read_master_config(args)
    if args.backup:
        _back_up(options, args.backup)
        return 0
    require_libraries()
    from natron.fleet import daemon, master_user
    from natron.fleet.master.service import Master
    from natron.fleet.master.storage import backup

    warnings = check(options, "master")
    if not args.restore and not args.write_cluster:
        daemon.start_log(options, args.log_level)  # while it is root, which may open any log file
        user_socket = master_user.prepare_user_socket(options)
        master_user.become(options)
        daemon.run(Master(options, own_folders(options.natron_home), user_socket).serve(), warnings)
        return 0
    folders = own_folders(master_user.home(options))
    if args.restore:
        backup.prepare_restore(args.restore, private(folders.state, "master"))
    else:
        _write_cluster(options, private(folders.state, "master"), args.write_cluster)
    return 0


def _back_up(options: MasterOptions, path: str) -> None:
    draft = f"{path}.{os.getpid()}.part"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
            out.writelines(client.connect(options).stream("backup"))
            out.flush()
            os.fsync(out.fileno())
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def _write_cluster(options: MasterOptions, master_folder: str, folder: str) -> None:
    import asyncio

    from natron.fleet.bus import addresses
    from natron.fleet.master.identity import Identity
    from natron.fleet.master.nats import server

    nodes = addresses(options.broker, options.publish_port)
    if not nodes:
        raise Error("the master's configuration has no `broker`", hint="list the cluster's nodes there")
    identity, program = Identity(master_folder), server.find_program(options)
    if not (syncs := not program or asyncio.run(server.can_sync(program))):
        hint = "run 2.10 or later on the nodes, and name such a program in `nats_server` here"
        problem = f"the files are for {program}, which cannot sync each write: a power cut of most nodes loses some"
        print(Error(problem, hint=hint).describe("warning"), file=sys.stderr)
    for node in nodes:
        own = private(os.path.join(folder, node))
        peers = nodes if len(nodes) > 1 else []
        server.write_configuration(own, identity, server.listen_address(node), node=node, peers=peers, syncs=syncs)
        print(f"{own}: copy it to that node, and there run `nats-server -c {server.CONFIGURATION}` in it")
