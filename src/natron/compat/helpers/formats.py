"""Salt's helpers for text, YAML, JSON, hashes and versions."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from functools import partial, total_ordering
from typing import Any

from natron import saltyaml
from natron.compat.helpers.exceptions import SaltException
from natron.errors import Error
from natron.host.files import Blob
from natron.render import serializers
from natron.render.filters import digests, words
from natron.render.filters import formats as filters
from natron.util.data import Data

_OPERATORS = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


class FormatError(SaltException):
    pass


def _failing_as_salt(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Data, **keywords: Data) -> Data:
        try:
            return function(*args, **keywords)
        except Error as error:
            raise FormatError(error.message) from None

    return call


def to_str(s: Data, encoding: str | None = None, errors: str = "strict", normalize: bool = False) -> str:
    from unicodedata import normalize as normalized

    if not isinstance(s, (str, bytes, bytearray)):
        raise TypeError(f"expected text or bytes, not {type(s).__name__}")
    text = s if isinstance(s, str) else s.decode(encoding or "utf-8", errors)
    return normalized("NFC", text) if normalize else text


def decode(data: Data, encoding: str | None = None, errors: str = "strict", **ignored: Data) -> Data:
    if isinstance(data, Mapping):
        return {decode(key, encoding, errors): decode(value, encoding, errors) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [decode(item, encoding, errors) for item in data]
    return to_str(data, encoding, errors) if isinstance(data, bytes) else data


def _text(source: Data) -> str:
    return to_str(source.read() if hasattr(source, "read") else source)


def _dump_yaml(data: Data, stream: Data = None, **style: Data) -> str | None:
    text = saltyaml.dump(data, **style)
    if stream is None:
        return text
    stream.write(text)
    return None


def _serializer(name: str) -> dict[str, Data]:
    return {
        "serialize": _failing_as_salt(lambda obj, **options: serializers.serialize(name, obj, options)),
        "deserialize": _failing_as_salt(lambda text, **options: serializers.deserialize(name, _text(text), options)),
        "available": True,
    }


@total_ordering
class Version:
    """Runs of digits compare as numbers, and come after runs of letters."""

    def __init__(self, vstring: Data) -> None:
        self.vstring = str(vstring)
        self.version = [int(part) if part.isdecimal() else part for part in re.findall(r"\d+|[a-zA-Z]+", self.vstring)]
        self._key = [(isinstance(part, int), part) for part in self.version]

    def __str__(self) -> str:
        return self.vstring

    def __hash__(self) -> int:
        return hash(tuple(self._key))

    def __eq__(self, other: object) -> bool:
        return self._key == Version(other)._key

    def __lt__(self, other: object) -> bool:
        return self._key < Version(other)._key


def version_cmp(pkg1: Data, pkg2: Data) -> int:
    return int(Version(pkg2) < pkg1) - int(Version(pkg1) < pkg2)


def compare(ver1: Data = "", oper: str = "==", ver2: Data = "", cmp_func: Data = version_cmp) -> bool:
    return (cmp_func or version_cmp)(ver1, ver2) in _OPERATORS.get(oper, ())


_LOAD_YAML = _failing_as_salt(lambda stream: saltyaml.load(_text(stream)))
_YAML = {"safe_load": _LOAD_YAML, "load": _LOAD_YAML, "safe_dump": _dump_yaml, "dump": _dump_yaml}

MODULES: dict[str, dict[str, Data]] = {
    "salt.utils.yaml": {**_YAML, "YAMLError": FormatError},
    "salt.utils.yamlloader": _YAML,
    "salt.utils.yamldumper": _YAML,
    "salt.utils.yamlencoding": {name: filters.FILTERS[name] for name in ("yaml_encode", "yaml_dquote", "yaml_squote")},
    "salt.utils.json": {
        **{
            each.__name__: partial(each, ensure_ascii=False, default=filters.jsonable)
            for each in (json.dump, json.dumps)
        },
        "load": json.load,
        "loads": json.loads,
    },
    "salt.serializers": {"SerializationError": FormatError, "DeserializationError": FormatError},
    **{f"salt.serializers.{name}": _serializer(name) for name in serializers.FORMATS},
    "salt.utils.stringutils": {
        **{name: words.FILTERS[name] for name in ("to_num", "is_hex", "contains_whitespace", "human_to_bytes")},
        "to_str": to_str,
        "to_unicode": to_str,
        "to_bytes": filters.encoded,
        "camel_to_snake_case": words.to_snake_case,
        "snake_to_camel_case": words.to_camelcase,
        "is_quoted": lambda value: value[0] if value[:1] in ("'", '"') and value[0] == value[-1] else "",
        "dequote": lambda value: value[1:-1] if value[:1] in ("'", '"') and value[0] == value[-1] else value,
    },
    "salt.utils.hashutils": {
        **{f"{name}_digest": digests.FILTERS[name] for name in ("md5", "sha1", "sha256", "sha512")},
        "base64_b64encode": digests.base64_encode,
        "base64_b64decode": digests.base64_decode,
        "hmac_signature": digests.hmac,
        "hmac_compute": digests.hmac_compute,
        "get_hash": lambda path, form="sha256": Blob(path=path).digest(form),
    },
    "salt.utils.dateutils": {"strftime": words.strftime},
    "salt.utils.versions": {
        "LooseVersion": Version,
        "Version": Version,
        "version_cmp": version_cmp,
        "compare": compare,
        "warn_until": lambda version, message, *more, **manner: None,  # of Salt's own releases
    },
}
