"""The configuration and the hosts by which `lint`, `why` and `diff` judge a tree: on a master, its own."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from natron import saltyaml
from natron.cli.common import read_config, read_master_config
from natron.config import Options
from natron.errors import Error, Where
from natron.fleet import client
from natron.host.link import Link
from natron.util.data import Data

FORMAT = 1
# What a master decides for its minions, so that a copy of the tree elsewhere can be read as it would be.
EXPORTED = """
    allow_undefined default_top env_order jinja_env jinja_lstrip_blocks jinja_sls_env jinja_trim_blocks nodegroups
    pillar_includes_override_sls pillar_merge_lists pillar_source_merging_strategy renderer state_auto_order state_top
    state_top_saltenv top_file_merging_strategy decrypt_pillar decrypt_pillar_default decrypt_pillar_delimiter
""".split()


class Estate(NamedTuple):
    hosts: dict[str, Data]  # their grains
    options: dict[str, Data]


def master_options(args: argparse.Namespace) -> Options | None:
    """Return the master's configuration, if this machine has one."""
    options = read_master_config(args)
    return options if options["__config_files__"] or os.path.isdir(client.master_folder(options)) else None


def tree_configuration(args: argparse.Namespace) -> tuple[Options, bool]:
    """Return the configuration that has the tree, and whether it is a master's."""
    master = master_options(args)
    return (master, True) if master else (read_config(args), False)


def of_the_master(options: Mapping[str, Data]) -> Estate:
    exported = {key: options[key] for key in EXPORTED if key in options}
    return Estate(client.known_minions(options), exported)


def link(options: Options) -> Link:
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
        raise Error("this file of hosts is from a later release", hint="upgrade natron here", where=Where(path))
    hosts, options = (found.get("hosts"), found.get("options", {})) if isinstance(found, dict) else (None, {})
    if not (isinstance(hosts, dict) and all(isinstance(each, dict) for each in (options, *hosts.values()))):
        raise Error("this file does not map `hosts` to their grains", hint=hint, where=Where(path))
    if other := sorted(options.keys() - set(EXPORTED)):
        raise Error(f"the option {other[0]} cannot be set in a file of hosts", where=Where(path))
    return Estate(hosts, options)
