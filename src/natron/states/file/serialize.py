"""Files that are written from data."""

from __future__ import annotations

import base64
from collections.abc import Mapping

from natron.drivers.files.documents import Document, encode
from natron.drivers.files.operations import get_hash
from natron.drivers.files.paths import AbsPath
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import Mode
from natron.plan import Change, Note, Plan, Report
from natron.render import serializers
from natron.states.file.access import Access, Owner, for_parents, plan_parent
from natron.states.file.writing import Writing, locate, plan_file
from natron.util.data import Data, plain, traverse

_STYLES: dict[str, dict[str, Data]] = {
    "yaml": {"default_flow_style": False, "sort_keys": True, "allow_unicode": False},
    "json": {"indent": 2, "sort_keys": True},
}


def serialize(
    host: Host,
    name: AbsPath,
    *,
    dataset: Data = None,
    dataset_pillar: str | None = None,
    serializer: str | None = None,
    formatter: str | None = None,
    serializer_opts: Data = None,
    deserializer_opts: Data = None,
    merge_if_exists: bool = False,
    owner: Owner,
    mode: Mode | None = None,
    makedirs: bool = False,
    dir_mode: Mode | None = None,
    create: bool = True,
    encoding: str | None = None,
    encoding_errors: str = "strict",
    writing: Writing,
) -> Plan:
    """Keep data in a file.

    dataset_pillar: The pillar key that holds the data, in place of `dataset`.
    serializer: yaml (the default), json, toml, configparser, keyvalue, plist or python.
    formatter: An older word for `serializer`.
    serializer_opts: Options for the library that writes the format, such as `indent`.
    merge_if_exists: Merge the data into what the file holds.
    Example: {name: /etc/docker/daemon.json, serializer: json, dataset: {log-driver: local}}
    """
    if serializer and formatter:
        raise Error("give only one of serializer and formatter")
    form = (serializer or formatter or "yaml").lower()
    if (dataset is None) == (dataset_pillar is None):
        raise Error("give one of dataset and dataset_pillar")
    data = plain(dataset if dataset_pillar is None else from_pillar(host, dataset_pillar))
    path, info = locate(host, name)
    if info is None and not create:
        yield Note(f"{name} is absent, and create is False")
        return
    access = yield from owner.resolve(host, mode)
    style = {**_STYLES.get(form, {}), **_options(serializer_opts)}
    if info and merge_if_exists:
        new = _merged(host, path, data, form, encoding, encoding_errors, _options(deserializer_opts), style)
    else:
        new = Blob(encode(_dump(data, form, style), encoding, encoding_errors))
    yield from plan_parent(host, path, for_parents(access, dir_mode), create=makedirs)
    yield from plan_file(host, path, info, new, access, writing)


def decode(
    host: Host,
    name: AbsPath,
    *,
    encoded_data: str | None = None,
    contents_pillar: str | None = None,
    encoding_type: str = "base64",
    checksum: str = "md5",
) -> Plan:
    """Keep a file whose contents are given in base64.

    checksum: The kind of checksum that stands for the old and the new contents in the report.
    Example: {name: /etc/krb5.keytab, contents_pillar: "kerberos:keytab"}
    """
    if (encoded_data is None) == (contents_pillar is None):
        raise Error("give one of encoded_data and contents_pillar")
    if encoding_type != "base64":
        raise Error(f"the encoding_type {encoding_type} is not supported", hint="use base64")
    encoded = encoded_data if contents_pillar is None else from_pillar(host, contents_pillar)
    try:
        new = Blob(base64.b64decode("".join(str(encoded).split()), validate=True))
    except ValueError as error:
        raise Error(f"the data is not base64: {error}") from None
    path, info = locate(host, name)
    if not ((old := host.files.blob(path)) and old.same_as(new)):

        def write() -> Report:
            before = get_hash(host, path, checksum) if info else None  # type: ignore[arg-type]
            host.files.replace(path, new)
            return {"old": before, "new": get_hash(host, path, checksum)}  # type: ignore[arg-type]

        yield from plan_parent(host, path, Access(), create=False)
        yield Change(f"write {path}", write, {}, (path,))


def from_pillar(host: Host, key: str) -> Data:
    value = traverse(host.pillar, key)
    if value is None:
        raise Error(f"the pillar {key} does not exist")
    return value


def as_text(data: Data, serializer: str | None, serializer_opts: Data) -> str:
    """Return what `serialize` writes into a new file."""
    form = (serializer or "yaml").lower()
    return _dump(plain(data), form, {**_STYLES.get(form, {}), **_options(serializer_opts)})


def _options(given: Data) -> dict[str, Data]:
    parts = given if isinstance(given, list) else [given or {}]
    if not all(isinstance(part, Mapping) for part in parts):
        raise Error("the options of a serializer must be a list of `name: value`")
    return {key: value for part in parts for key, value in part.items()}


def _dump(data: Data, form: str, options: dict[str, Data]) -> str:
    text = serializers.serialize(form, data, options)
    return text if form == "plist" else text + "\n"


def _merged(
    host: Host,
    path: str,
    data: Data,
    form: str,
    encoding: str | None,
    errors: str,
    reading: dict[str, Data],
    style: dict[str, Data],
) -> Blob | None:
    from natron.states.file.merging import merged

    encoding = reading.pop("encoding", encoding)
    document = (
        Document(path, None, host.files.text(path) or "") if form == "plist" else Document.load(host, path, encoding)
    )
    text = document.text
    try:
        new = merged(text, data, form, reading, style) if text.strip() else _dump(data, form, style)
    except Error as error:
        raise Error(f"cannot merge into {path}: {error.message}") from None
    return None if new is None else document.blob(new, errors)
