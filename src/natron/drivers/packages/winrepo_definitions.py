"""Read the tree's winrepo definitions: SLS files that map a package to its versions, and each to its installer."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from natron.arguments import values
from natron.arguments.safeguards import refuse_slips, unknown_argument
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_NOT_NEEDED = ("locale", "reboot", "use_scheduler")  # common in the community's definitions


class Definition(NamedTuple):
    full_name: str = ""  # as Windows lists the program
    installer: str = ""
    install_flags: str = ""
    uninstaller: str = ""
    uninstall_flags: str = ""
    source_hash: str = ""
    cache_file: str = ""
    cache_dir: bool = False
    allusers: bool = True
    msiexec: bool | str = False  # or the path of another one


class Definitions(NamedTuple):
    packages: dict[str, dict[str, Definition]]
    faults: dict[str, Error]  # by the package that a file's path suggests


def files(host: Host, saltenv: str) -> list[str]:
    folder = host.options.winrepo_source_dir.removeprefix("salt://").strip("/")
    return [path for path in host.tree.files(saltenv, folder) if path.endswith(".sls") and "/." not in path]


def read(host: Host, saltenv: str) -> Definitions:
    """A broken file is warned of, and spoils no other."""
    found = Definitions({}, {})
    for path in files(host, saltenv):
        try:
            for name, versions in _read_file(host, path, saltenv).items():
                found.packages.setdefault(name, {}).update(versions)
        except Error as error:
            host.warn(error)
            found.faults[posixpath.basename(path.removesuffix(".sls").removesuffix("/init"))] = error
    return found


def _read_file(host: Host, path: str, saltenv: str) -> dict[str, dict[str, Definition]]:
    from natron import render

    source = render.Source(host.tree.find(path, saltenv) or path, host.tree, saltenv, path)
    document = render.document(host, source)

    def mapping(value: Data, of: str, *place: Data) -> Mapping[Data, Data]:
        if not isinstance(value or {}, Mapping):
            raise Error(f"expected a mapping of {of}", where=document.locate(place))
        return dict(value or {})

    def definition(given: Data, *place: Data) -> Definition:
        try:
            fields = {key: _field(key, value) for key, value in mapping(given, "settings", *place).items()}
            for key in sorted(map(str, fields.keys() - {*Definition._fields, *_NOT_NEEDED})):
                problem = unknown_argument("a definition", key, Definition._fields, fields)
                problem.where = document.locate([*place, key])
                refuse_slips([problem])
                host.warn(problem)
        except Error as error:
            error.where = error.where or document.locate(place)
            raise
        return Definition(**{key: value for key, value in fields.items() if value is not None})

    def version(name: Data, key: Data) -> str:
        """YAML reads 1.10 as 1.1, which would make it older than 1.9."""
        if isinstance(key, str):
            return key
        from natron.saltyaml.lines import spelling

        return spelling(document.text, [name, key])

    return {
        str(name): {
            version(name, key): definition(each, name, key) for key, each in mapping(versions, "versions", name).items()
        }
        for name, versions in mapping(document.data, "packages").items()
    }


def _field(key: str, value: Data) -> Data:
    if key not in Definition._fields or value is None:
        return None
    if key == "msiexec":
        return values.flag_or(value)
    return values.CONVERTERS[type(Definition._field_defaults[key]).__name__](value)
