"""The configuration and the hosts by which `lint`, `why` and `diff` judge a tree: on a master, its own."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from natron import config, saltyaml
from natron.cli.common import read_config, read_master_config
from natron.config import Options
from natron.config.master import MasterOptions
from natron.errors import Error, Where, did_you_mean
from natron.fleet import client
from natron.host import Host
from natron.host.link import Link
from natron.remote.resolved import Answers, ask_sources, checked_out, needs_only_files
from natron.runtime import Session
from natron.util.data import Data
from natron.util.folders import own_folders

FORMAT = 1
# What a master decides for its minions, so that a copy of the tree elsewhere can be read as it would be.
EXPORTED = """
    allow_undefined default_top env_order jinja_env jinja_lstrip_blocks jinja_sls_env jinja_trim_blocks nodegroups
    pillar_includes_override_sls pillar_merge_lists pillar_source_merging_strategy renderer state_auto_order state_top
    state_top_saltenv top_file_merging_strategy decrypt_pillar decrypt_pillar_default decrypt_pillar_delimiter
    ext_pillar_first
""".split()
# How the names of the options begin by which a master reads its tree and its pillar.
_OF_THE_TREE = (*EXPORTED, "ext_pillar", "exclude_ext_", "file_", "fileserver_", "git", "gpg_", "master_tops", "pillar")


class Estate(NamedTuple):
    hosts: dict[str, Data]  # their grains
    options: dict[str, Data]
    pillar_keys: Mapping[str, list[str]] = {}  # at the top of each one's pillar on the master
    merged_keys: Mapping[str, list[str]] = {}  # those to which several sources add


def master_options(args: argparse.Namespace) -> MasterOptions | None:
    """Return the master's configuration, if this machine has one."""
    options = read_master_config(args)
    return options if options["__config_files__"] or os.path.isdir(client.master_folder(options)) else None


class Configured:
    """The tree that a command line means, where the master's configuration counts unless the minion's differs."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._named = args.config_dir
        self.master: MasterOptions | None = None

    def read(self, args: argparse.Namespace) -> Options:
        """A `master` file in the folder that is being checked is a part of it, and starts no fetch or command."""
        own = read_config(args)
        self.master = None if args.config_dir != self._named else master_options(args)
        handed = {key: value for key, value in (self.master or {}).items() if key.startswith(_OF_THE_TREE)}
        return Options({**handed, **own})

    def minions(self, host: Host, wanted: str | None = None) -> dict[str, Data]:
        """Return the grains of each, if a master is running here. `wanted` is one that should be among them."""
        if not (self.master and os.path.exists(os.path.join(client.master_folder(self.master), "socket"))):
            return {}
        try:
            found = {name: grains for name, grains in client.known_minions(self.master).items() if grains}
        except Error as error:
            host.warn(f"the minions' stored grains are not used: {error.message}")
            return {}
        if wanted and wanted not in found:
            message = f"the master has no grains of {wanted}, so this machine's are used"
            host.warn(Error(message, hint=did_you_mean(wanted, found)))
        return found

    def answers(self, host: Host, minions: Mapping[str, Data]) -> dict[str, Answers]:
        """Return what the master's sources of pillar say of each."""
        assert self.master
        _, options = open_master(self.master, minions.values())
        sources = [each for each in options["ext_pillar"] if not needs_only_files(each)]
        found = dict(zip(minions, ask_sources(host, options, sources, list(minions.items()), link(self.master))))
        for name, each in found.items():
            if each.failure:
                host.warn(f"{name}: {each.failure}")
        return found


def of_the_master(options: Mapping[str, Data]) -> Estate:
    exported = {key: options[key] for key in EXPORTED if key in options}
    return Estate(client.known_minions(options), exported)


def open_master(options: MasterOptions, minions: Iterable[Data]) -> tuple[Session, dict[str, Data]]:
    """Return the master as a host, and its options with the git remotes checked out for minions of these grains."""
    host = Session(config.with_defaults({**options, "id": "master"}), own_folders(options.natron_home))
    return host, {**options, **checked_out(host, minions)}


def link(options: MasterOptions) -> Link:
    """Return the way to the master that its pillar's sources have."""
    from natron.fleet import automation

    return automation.connect(options, "pillar")


def read(path: str) -> Estate:
    """Read what `natron hosts export` has written."""
    text = saltyaml.read_text(path)
    hint = "write it on the master with `natron hosts export`"
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        raise Error(f"this is not JSON: {error.msg}", hint=hint, where=Where(path, error.lineno)) from None
    except RecursionError:
        found = None
    if isinstance(found, dict) and found.get("format", FORMAT) != FORMAT:
        message = f"its format is {json.dumps(found['format']):.20}, and this release reads {FORMAT}"
        raise Error(message, hint=f"upgrade natron here, or {hint}", where=Where(path))
    hosts, options = (found.get("hosts"), found.get("options", {})) if isinstance(found, dict) else (None, {})
    if not (isinstance(hosts, dict) and all(isinstance(each, dict) for each in (options, *hosts.values()))):
        raise Error("this file does not map `hosts` to their grains", hint=hint, where=Where(path))
    if other := sorted(options.keys() - set(EXPORTED)):
        raise Error(f"the option {other[0]} cannot be set in a file of hosts", where=Where(path))

    def names(section: str) -> dict[str, list[str]]:
        keys = found.get(section, {})
        if not (isinstance(keys, dict) and all(isinstance(each, list) for each in keys.values())):
            raise Error(f"`{section}` does not map hosts to lists", hint=hint, where=Where(path))
        return {name: list(map(str, each)) for name, each in keys.items()}

    return Estate(hosts, options, names("pillar_keys"), names("merged_keys"))
