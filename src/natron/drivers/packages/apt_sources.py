"""The formats of sources.list(5): one source a line, and deb822's stanzas."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from natron.host import Host
from natron.util.data import Data

MAIN_FILE, FOLDER = "/etc/apt/sources.list", "/etc/apt/sources.list.d"
_LINE = r"(#+\s*)?(deb|deb-src)\s+(?:\[([^\]]*)\]\s*)?([\w+.-]+:(?:\[[^\]]*\])?\S*)\s+([^\s#]+)([^#]*)(#.*)?"
_FIELD = r"(?mi)^({}):(.*(?:(?:\n#.*)*\n[ \t].*)*)(?:\n|\Z)"
# A line's options, and what a stanza calls them.
_NAMES = {"arch": "Architectures", "lang": "Languages", "target": "Targets"}
_OPTIONS = (
    "arch arch+ arch- lang lang+ lang- target target+ target- pdiffs by-hash allow-insecure allow-weak"
    " allow-downgrade-to-insecure trusted signed-by check-valid-until valid-until-min valid-until-max check-date"
    " date-max-future inrelease-path snapshot"
)
_FALSE = ("no", "false", "off", "0", "without", "disable")


class Source(NamedTuple):
    kind: str
    options: dict[str, str]
    uri: str
    dist: str
    comps: list[str]
    disabled: bool = False
    comment: str = ""
    file: str = ""
    place: int = 0  # the index of its line, or of its stanza

    def __str__(self) -> str:
        options = " ".join(f"{key}={value}" for key, value in self.options.items() if "\n" not in value)
        bracketed = options and f"[{options}]"
        words = ["#" * self.disabled, self.kind, bracketed, self.uri, self.dist, *self.comps, self.comment]
        return " ".join(filter(None, words))

    def has_inline_key(self) -> bool:
        return "\n" in self.options.get("signed-by", "")

    def overlaps(self, other: Source) -> bool:
        """Return whether apt would find the same packages through both."""
        same = (self.kind, self.uri.rstrip("/"), self.dist) == (other.kind, other.uri.rstrip("/"), other.dist)
        return same and (self.comps == other.comps or bool({*self.comps} & {*other.comps}))

    def describe(self) -> dict[str, Data]:
        """Return what Salt's `pkg.get_repo` does."""
        return {
            "file": self.file,
            "type": self.kind,
            "types": [self.kind],
            "uri": self.uri,
            "uris": [self.uri],
            "dist": self.dist,
            "suites": [self.dist],
            "comps": self.comps,
            "architectures": self.options["arch"].split(",") if "arch" in self.options else [],
            "signedby": self.options.get("signed-by", ""),
            "disabled": self.disabled,
            "enabled": not self.disabled,
            "line": str(self),
        }


def parse_line(line: str) -> Source | None:
    found = re.fullmatch(_LINE, line.removeprefix("\ufeff").strip())
    if not found:
        return None
    disabled, kind, bracketed, uri, dist, comps, comment = found.groups("")
    options = dict(word.split("=", 1) for word in bracketed.split() if "=" in word)
    return Source(kind, options, uri, dist, comps.split(), bool(disabled), comment)


def parse_stanza(stanza: str) -> list[Source]:
    text = re.sub(r"(?m)^#.*\n?", "", stanza.removeprefix("\ufeff").replace("\r\n", "\n"))
    fields = {key.lower(): value.rstrip() for key, value in re.findall(_FIELD.format(r"[\w-]+"), text)}
    given = {option: fields[name] for option in _OPTIONS.split() if (name := _field_of(option).lower()) in fields}
    options = {key: value if "BEGIN PGP" in value else ",".join(value.split()) for key, value in given.items()}
    kinds, uris, suites, comps = (fields.get(key, "").split() for key in ("types", "uris", "suites", "components"))
    disabled = fields.get("enabled", "").strip().lower() in _FALSE
    return [Source(kind, options, uri, dist, comps, disabled) for kind in kinds for uri in uris for dist in suites]


def _field_of(option: str) -> str:
    stem = option.rstrip("+-")
    return _NAMES.get(stem, stem.title()) + {"+": "-Add", "-": "-Remove"}.get(option[-1:], "")


def _fields(source: Source) -> dict[str, str]:
    fields = {"Types": source.kind, "URIs": source.uri, "Suites": source.dist, "Components": " ".join(source.comps)}
    fields |= {_field_of(key): value.replace(",", " ") for key, value in source.options.items()}
    return {**fields, "Enabled": "no" * source.disabled}


def _with_fields(stanza: str, fields: Mapping[str, str]) -> str:
    """Set fields, and keep all other lines as they are. The empty value removes one."""
    for name, value in fields.items():
        line = f"{name}:{'' if value.startswith((' ', chr(10))) else ' '}{value}\n" if value else ""
        *_, last = None, *re.finditer(_FIELD.format(re.escape(name)), stanza)
        start, stop = last.span() if last else (len(stanza), len(stanza))
        stanza = stanza[:start] + line + _comments(stanza[start:stop]) + stanza[stop:]
    return stanza


def _comments(text: str) -> str:
    return "".join(re.findall(r"(?m)^#.*\n", text))


def _edited_stanza(stanza: str, old: Sequence[Source], new: Sequence[Source]) -> list[str]:
    """Return the stanzas that hold `new` in the place of `old`. Each keeps every field that was not changed."""
    members, stanzas, narrowed = parse_stanza(stanza), [], {}  # type: list[Source], list[str], dict[str, str]
    for name in ("Types", "URIs", "Suites"):  # its sources are the product of these lists
        every, going = (dict.fromkeys(_fields(source)[name] for source in some) for some in (members, old))
        if others := [word for word in every if word not in going]:
            stanzas.append(_with_fields(stanza, {**narrowed, name: " ".join(others)}))
            narrowed[name] = " ".join(going)
    for source in new:
        changed = {name: value for name, value in _fields(source).items() if value != _fields(old[0]).get(name)}
        stanzas.append(_with_fields(stanza, {**narrowed, **changed}))
    return stanzas or list(filter(None, [_comments(stanza)]))


def edited(path: str, part: str, old: Sequence[Source], new: Sequence[Source]) -> str:
    """Return a part of a file with `new` in the place of `old`, which are some of its sources."""
    mark, text = "\ufeff" * part.startswith("\ufeff"), part.removeprefix("\ufeff").replace("\r\n", "\n")
    if not has_stanzas(path):
        text = "".join(f"{source}\n" for source in new)
    elif stanzas := _edited_stanza(text.rstrip("\n") + "\n", old, new):
        text = "\n".join(stanzas) + text[len(text.rstrip("\n")) + 1 :]
    else:
        text = ""
    return mark + (text.replace("\n", "\r\n") if "\r\n" in part else text)


def appended(path: str, text: str, source: Source) -> str:
    """Return a file's text with one more source."""
    newline = "\r\n" if "\r\n" in text else "\n"
    entry = _with_fields("", _fields(source)) if has_stanzas(path) else f"{source}\n"
    while text and not text.endswith(newline * (2 if has_stanzas(path) else 1)):
        text += newline
    return text + entry.replace("\n", newline)


def has_stanzas(path: str) -> bool:
    return path.endswith(".sources")


def parts(host: Host, path: str) -> list[str]:
    """Return a file's lines or stanzas, each with the line breaks after it. Only an empty line ends a stanza."""
    boundary = r"(?:(?<=\n\n)|(?<=\n\r\n))(?![\r\n])" if has_stanzas(path) else r"(?<=\n)"
    return list(filter(None, re.split(boundary, host.files.text(path) or "")))


def read(host: Host, *more: str) -> list[Source]:
    listed = [f"{FOLDER}/{name}" for name in host.files.names(FOLDER) if name.endswith((".list", ".sources"))]
    return [
        source._replace(file=path, place=place)
        for path in dict.fromkeys([MAIN_FILE, *listed, *more])
        for place, part in enumerate(parts(host, path))
        for source in (parse_stanza(part) if has_stanzas(path) else [parse_line(part)])
        if source
    ]
