"""`natron extension`: Salt's extensions on this machine."""

from __future__ import annotations

import os
import sys

from natron import config
from natron.cli.common import Parser, read_as_written
from natron.config import Options
from natron.drivers import extensions
from natron.errors import Error
from natron.host.extensions import Extension, read_all
from natron.runtime import Session
from natron.util.folders import own_folders


def main(words: list[str]) -> int:
    parser = Parser("extension", "add|download|list|remove [OPTION...] [NAME...]", one_host=False)
    add = parser.add_argument
    add("action", choices=("add", "download", "list", "remove"), help="download saves the wheels, for --wheels")
    add("names", nargs="*", metavar="NAME", help="vault, saltext-vault==1.8.0, or the path of a wheel or a project")
    add("--with", dest="libraries", action="append", default=[], metavar="PACKAGE", help="an optional library for it")
    add("--constraint", metavar="FILE", help="pip's file of pinned versions")
    add("--wheels", metavar="FOLDER", help="install from this folder alone, or download into it")
    add("--master", action="store_true", help="read the master's configuration, even if there is a minion's")
    args = parser.parse_intermixed_args(words)
    if bool(args.names) == (args.action == "list"):
        parser.error("list takes no names" if args.names else "name an extension, such as saltext-vault")
    if args.action == "download" and not args.wheels:
        parser.error("name the folder for the wheels with --wheels")
    options = read_as_written(args, "minion", Options)  # an sdb:// in it may need the very extension
    if args.master or not options["__config_files__"]:
        options = read_as_written(args, "master", Options)
    own = {key: options[key] for key in ("natron_home", "extension_dir") if options.get(key)}
    host = Session(config.with_defaults({**own, "id": "local"}), own_folders(options.natron_home))
    if args.action == "list":
        return _list(host.options.extension_folder())
    sources = extensions.Sources(args.libraries, args.constraint, args.wheels)
    for name in args.names:
        if args.action == "add":
            print(f"added {_described(extensions.add(host, name, sources))}")
        elif args.action == "download":
            saved = extensions.download(host, name, sources._replace(wheels=None), args.wheels)
            print(f"saved {saved.name} {saved.version} and its libraries in {args.wheels}")
        else:
            print(f"removed {extensions.remove(host, name)}")
    return 0


def _list(folder: str) -> int:
    found = list(read_all(folder)) if os.path.isdir(folder) else []
    for each in found:
        if isinstance(each, Error):
            print(each.describe(), file=sys.stderr)
        else:
            print(_described(each))
    return int(any(isinstance(each, Error) for each in found))


def _described(extension: Extension) -> str:
    kinds = (f"  {kind}: {' '.join(names)}" for kind, names in extension.offers.items() if kind != "utils")
    is_stale = extension.python != "{}.{}".format(*sys.version_info)
    note = f" (installed for Python {extension.python}; add it again)" * is_stale
    return "\n".join([f"{extension.name} {extension.version}{note}", *kinds])
