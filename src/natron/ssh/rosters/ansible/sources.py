"""Find and read the files and scripts of an inventory, and the group_vars and host_vars beside them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence

from natron.errors import Error, Where
from natron.host import Host
from natron.saltyaml import read_text
from natron.ssh.rosters.ansible import documents, ini
from natron.ssh.rosters.ansible.inventory import Inventory
from natron.util.data import Data, kind_of

SCRIPT_S = 300
_YAML = ("", ".yml", ".yaml", ".json")
_SKIPPED = (".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry")
_VAULT = "$ANSIBLE_VAULT"


def load(host: Host, paths: Sequence[str]) -> Inventory:
    inventory, paths = Inventory(), [os.path.expanduser(path) for path in paths]
    for path in paths:
        for file in _sources(path):
            _read_source(host, inventory, file)
    for folder in (path if os.path.isdir(path) else os.path.dirname(path) for path in paths):
        for kind, nodes in (("group_vars", inventory.groups), ("host_vars", inventory.hosts)):
            present = set(host.files.names(os.path.join(folder, kind)))
            for name, node in nodes.items():
                own = [os.path.join(folder, kind, name + ending) for ending in _YAML if name + ending in present]
                files = _variable_files(own[0]) if own else ()
                node.beside.append({key: value for file in files for key, value in _variables(host, file).items()})
    return inventory


def _sources(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for name in sorted(os.listdir(path)):
        if name not in ("group_vars", "host_vars", "vars_plugins") and name[0] != "." and not name.endswith(_SKIPPED):
            yield from _sources(os.path.join(path, name))


def _read_source(host: Host, inventory: Inventory, path: str) -> None:
    if os.access(path, os.X_OK) and _is_program(path):
        _read_script(host, inventory, os.path.abspath(path))
        return
    text, ending = read_text(path), os.path.splitext(path)[1].lower()
    if text.startswith(_VAULT) or ending == ".toml":
        hint = "use a script that runs `ansible-inventory -i FILE --list`"
        raise Error("inventories in TOML or in Ansible Vault are not supported", hint=hint, where=Where(path))
    if any(0xDC80 <= ord(mark) <= 0xDCFF for mark in re.sub(r"[#;].*|[\0-\x7f]+", "", text)):
        raise Error("the file is not UTF-8", hint="save it as UTF-8", where=Where(path))
    looks_like_yaml = re.match(r"(?:[ \t\r]*(?:#.*)?\n)*(---|\{|[\w.-]+:\s)", text)
    if ending in _YAML[1:] or (not ending and looks_like_yaml):
        documents.parse(inventory, path, text, documents.load(path, text))
    else:
        ini.parse(inventory, path, text)


def _is_program(path: str) -> bool:
    """Files on some shares are all executable."""
    with open(path, "rb") as stream:
        return stream.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))


def _read_script(host: Host, inventory: Inventory, path: str) -> None:
    def mapping(value: Data, what: str) -> dict[str, Data]:
        if not isinstance(value, dict):
            raise Error(f"the script gives {kind_of(value)} as {what}, not a mapping", where=Where(path))
        return value

    def names(value: Data, what: str) -> list[str]:
        if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
            raise Error(f"the script does not give a list of names as {what}", where=Where(path))
        return value

    def ask(*words: str) -> dict[str, Data]:
        printed = host.run([path, *words], timeout=SCRIPT_S).stdout
        try:
            return mapping(json.loads(printed.strip() or "{}"), f"its answer to {words[0]}")
        except (ValueError, RecursionError) as error:
            raise Error(f"the script's answer to {words[0]} is not JSON: {error}", where=Where(path)) from None

    listing = ask("--list")
    known = mapping(listing.pop("_meta", {}), "_meta").get("hostvars")
    hosts: dict[str, None] = {}
    for name, given in listing.items():
        body = mapping({"hosts": given} if isinstance(given, list) else given, f"the group {name}")
        if body and not body.keys() & {"hosts", "vars", "children"}:  # a group of one host, with its variables
            body = {"hosts": [name], "vars": body}
        inventory.add_group(name).written.update(mapping(body.get("vars", {}), f"the vars of {name}"))
        for child in names(body.get("children", []), f"the children of {name}"):
            inventory.add_group(child, name)
        for member in names(body.get("hosts", []), f"the hosts of {name}"):
            inventory.add_host(member, name)
            hosts[member] = None
    for name in hosts:
        variables = ask("--host", name) if known is None else mapping(known, "hostvars").get(name) or {}
        inventory.add_host(name, "all", mapping(variables, f"the variables of {name}"))


def _variable_files(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for name in sorted(os.listdir(path)):
        endings = _YAML[:1] if os.path.isdir(inner := os.path.join(path, name)) else _YAML
        if name[0] != "." and not name.endswith("~") and os.path.splitext(name)[1] in endings:
            yield from _variable_files(inner)


def _variables(host: Host, path: str) -> dict[str, Data]:
    if (text := read_text(path)).startswith(_VAULT):
        host.warn(Error("this file is in Ansible Vault, so it is left out", where=Where(path)))
        return {}
    data = documents.load(path, text) or {}
    if not isinstance(data, dict):
        raise Error(f"variables must be a mapping, not {kind_of(data)}", where=Where(path))
    return data
