"""logrotate's configuration. An edit keeps all other lines as they are."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from natron.drivers.files.documents import Document
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

MAIN = "/etc/logrotate.conf"
_SCRIPTS = ("firstaction", "lastaction", "prerotate", "postrotate", "preremove")
_PERIODS = {"hourly", "daily", "weekly", "monthly", "yearly"}
_TABOO = r"(,v|~|\.(bak|cfsaved|disabled|dpkg-\w+|rpm(new|orig|save)|swp|ucf-\w+)|\.rhn-cfg-tmp-.*)$"
_OPEN, _CLOSE = "{", "}"


class Statement(NamedTuple):
    """A directive, or the start or end of a block."""

    file: str
    start: int  # its lines, from 0
    end: int
    logs: tuple[str, ...]  # of its block
    key: str
    value: Data = True


def _typed(text: str) -> Data:
    return True if not text else int(text) if re.fullmatch(r"0|-?[1-9]\d{0,17}", text) else text


def _parse(path: str, text: str) -> Iterator[Statement]:
    lines = enumerate(text.split("\n"))
    logs: tuple[str, ...] = ()
    header = ""
    for number, line in lines:
        if not (line := line.strip()) or line.startswith("#"):
            continue
        if line.startswith(_CLOSE):
            yield Statement(path, number, number + 1, logs, _CLOSE)
            logs = ()
        elif header or not (found := re.fullmatch(r"([a-zA-Z]+)(?:[ \t=]+(.*))?", line)):
            names, brace, rest = line.partition(_OPEN)
            header += f" {names}"
            if rest.strip()[:1] not in ("", "#"):
                raise Error(f"{path}:{number + 1}: a block's directives must begin on a line of their own")
            if brace:
                logs, header = tuple(shlex.split(header)), ""
                yield Statement(path, number, number + 1, logs, _OPEN)
        elif found[1] in _SCRIPTS:
            body = []
            for last, inner in lines:  # noqa: B007
                if inner.split()[:1] == ["endscript"]:
                    break
                body.append(inner.strip())
            else:
                raise Error(f"{path}:{number + 1}: {found[1]} has no endscript")
            yield Statement(path, number, last + 1, logs, found[1], "\n".join(body))
        else:
            yield Statement(path, number, number + 1, logs, found[1], _typed(found[2] or ""))
    if logs or header:
        raise Error(f"{path} ends within a block")


def statements(host: Host, path: str, above: tuple[str, ...] = ()) -> Iterator[Statement]:
    document = Document.load(host, path)
    if document.old is None:
        raise Error(f"{path} does not exist")
    for each in _parse(document.path, document.text):
        yield each
        if each.key == "include":
            place = str(each.value)
            inside = [f"{place}/{name}" for name in host.files.names(place) if not re.search(_TABOO, name)]
            for file in filter(host.files.is_file, inside or [place]):
                if file not in (*above, path):
                    yield from statements(host, file, (*above, path))


def show_conf(host: Host, conf_file: str = MAIN) -> dict[str, Data]:
    """Return the directives, and each log's own, with those of the included files."""
    found: dict[str, Data] = {}
    for each in statements(host, conf_file):
        if not each.logs:
            found[each.key] = each.value
        elif each.key == _OPEN:
            found.update((log, {}) for log in each.logs)
            if each.file != host.files.follow(conf_file):
                found.setdefault("include files", {}).setdefault(os.path.basename(each.file), []).extend(each.logs)
        elif each.key != _CLOSE:
            for log in each.logs:
                found[log][each.key] = each.value
    return found


def get(host: Host, key: str, value: str | None = None, conf_file: str = MAIN) -> Data:
    """Return a directive, or that of a log; false if it is not set.

    Example: /var/log/wtmp rotate
    """
    found = show_conf(host, conf_file).get(key, False)
    return found if not value else isinstance(found, dict) and found.get(value, False)


class Edit(NamedTuple):
    document: Document
    text: str
    old: Data
    new: Data
    directive: list[str]  # the new lines

    def save(self, host: Host) -> None:
        if self.directive and host.which("logrotate"):
            _check(host, self.directive)
        self.document.save(host, self.text, mode=None)


def _check(host: Host, directive: list[str]) -> None:
    """One bad line keeps a log from being rotated, and nobody sees it until the disk is full."""
    import tempfile

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as trial:
        trial.write("\n".join([f"{trial.name}.log {{", "missingok", *directive, "}", ""]))
        trial.flush()
        said = host.run(["logrotate", "--debug", "--state", os.devnull, trial.name], check=False, harmless=True).stderr
    if fault := re.search(rf"(?m)^(?:error|warning): {re.escape(trial.name)}:\d+:? (.*)", said):
        raise Error(f"logrotate does not take `{directive[0]}`: {fault[1]}")


def edit(host: Host, key: str, value: Data, setting: Data, conf_file: str) -> Edit:
    log, name, new = (key, str(value), setting) if not key.isalpha() else (None, key, value)
    if not re.fullmatch("[a-z]+", name) or (not log and setting is not None):
        raise Error("give a directive and its value, or a log, a directive and its setting")
    new = True if new is None else new if isinstance(new, bool) else _typed(str(new).strip())
    lines = _lines(name, new)
    everything = list(statements(host, conf_file))
    scope = [each for each in everything if (log in each.logs if log else not each.logs)]
    main = Document.load(host, conf_file)
    if log and not scope:
        block = "".join(f"{line}\n" for line in ["", f"{_quoted(log)} {{", *(f"    {each}" for each in lines), "}"])
        return Edit(main, main.text.rstrip("\n") + f"\n{block}" if lines else main.text, False, new, lines)
    same = [each for each in scope if each.key == name]
    rivals = [each for each in scope if lines and _are_rivals(each.key, name)]
    latest = max([*same, *rivals], key=scope.index, default=None)
    old = latest.value if latest in same and latest else False
    document = Document.load(host, latest.file if latest else scope[-1].file if log else conf_file)
    if _words(old) == _words(new):
        return Edit(document, document.text, old, new, lines)
    text = document.text.split("\n")
    if latest:
        place = latest.start
    elif log:
        place = scope[-1].start
    else:  # a global directive counts only for the blocks below it
        place = next(
            (each.start for each in everything if each.logs or each.key == "include"), len(text) - (not text[-1])
        )
        while place and text[place - 1].lstrip().startswith(("#", "/", '"')):
            place -= 1
    margin = re.sub(r"\S.*", "", text[place]) if latest else "    " if log else ""
    going = {
        number for each in (*same, *rivals) if each.file == document.path for number in range(each.start, each.end)
    }
    kept = [[] if number in going else [line] for number, line in enumerate(text)]
    kept.insert(place, [margin + line for line in lines])
    return Edit(document, "\n".join(line for part in kept for line in part).rstrip("\n") + "\n", old, new, lines)


def _lines(name: str, value: Data) -> list[str]:
    if isinstance(value, bool):
        return [name] * value
    if name in _SCRIPTS and not re.search(r"(?m)^\s*endscript\b", str(value)):
        return [name, *(f"    {line}" for line in str(value).split("\n")), "endscript"]
    if "\n" in str(value):
        raise Error(f"the value of {name} cannot hold a line break")
    return [f"{name} {value}"]


def _quoted(log: str) -> str:
    if not re.fullmatch(r'[/~][^"\n{}]*', log):
        raise Error(f"{log!r} is neither a directive nor the path of a log")
    return f'"{log}"' if re.search(r"[\s']", log) else log


def _words(value: Data) -> Data:
    return repr(value) if isinstance(value, bool) else str(value).split()


def _are_rivals(one: str, other: str) -> bool:
    opposite = any(f"{prefix}{a}" == b for prefix in ("no", "not") for a, b in ((one, other), (other, one)))
    return opposite or (one != other and {one, other} <= _PERIODS)


def set_(host: Host, key: str, value: Data, setting: Data = None, conf_file: str = MAIN) -> bool:
    """Set a directive, or that of a log, in whichever file has it. True sets a bare one, and false removes it.

    Example: /var/log/wtmp rotate 2
    """
    wanted = edit(host, key, value, setting, conf_file)
    if wanted.text != wanted.document.text:
        wanted.save(host)
    return True
