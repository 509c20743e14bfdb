"""INI files, edited in place."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from natron.errors import Error
from natron.util.data import Data


class Line(NamedTuple):
    key: str | None  # None for a comment, or any other line that is kept as it is
    value: str
    indent: str = ""
    written: str | None = None  # the line as it stands, where a new layout could change its meaning


class Ini:
    """A file's sections in order. The lines above the first are the section None."""

    def __init__(self, text: str, separator: str = "=") -> None:
        if not separator:
            raise Error("separator cannot be empty")
        self._separator = separator.strip() or separator
        self._parts: list[tuple[str | None, str, list[Line]]] = [(None, "", [])]  # name, heading and lines
        blanks = ""
        for line in text.split("\n"):
            if line.strip():
                self._read(line, blanks)
            blanks = "" if line.strip() else f"{blanks}{line}\n"

    def _read(self, line: str, blanks: str) -> None:
        lines, bare = self._parts[-1][2], line.strip()
        indent = line[: len(line) - len(line.lstrip())]
        key, found, value = bare.partition(self._separator)
        last = lines[-1] if lines and lines[-1].key is not None else None
        above = next((each for each in reversed(lines) if each.key is not None and each.written is None), None)
        deeper = bool(above and len(indent) > len(above.indent))
        heading = re.fullmatch(r"\[(.+?)\]\s*([#;].*)?", bare)
        indented = last and len(indent) > len(last.indent) and not (found or heading or bare[0] in "#;")
        escaped = last and last.value.endswith("\\") and not blanks and not heading and (indent or bare[0] == "-")
        if last and (indented or escaped):
            more = f"\n{blanks}{line}"
            lines[-1] = last._replace(value=last.value + more, written=last.written and last.written + more)
        elif heading:
            self._parts.append((heading[1].strip(), line if deeper else bare, []))
        elif found and bare[0] not in "#;":
            # It may be the rest of the value above, or have another separator and this one in its value.
            doubtful = deeper or not re.fullmatch(r"\w[\w.\[\] \t-]*", key) or value.startswith(self._separator)
            doubtful |= bool(last and last.value.endswith("\\"))
            lines.append(Line(key.strip(), value.strip(), indent, blanks * deeper + line if doubtful else None))
        else:
            lines.append(Line(None, blanks * deeper + line))

    def sections(self) -> list[str]:
        return list(dict.fromkeys(name for name, _, _ in self._parts if name is not None))

    def options(self, section: str | None) -> dict[str, str]:
        return {line.key: line.value for lines in self._bodies(section) for line in lines if line.key is not None}

    def update(self, sections: Data) -> dict[str, Data]:
        """Set values, and return each one's before and after."""
        if not isinstance(sections, Mapping):
            raise Error("sections must be a mapping of sections to their options")
        changes: dict[str, Data] = {}
        for name, given in sections.items():
            name = str(name)
            if not isinstance(given, Mapping):
                changes.update(self._set(None, {name: given}))
            elif name not in self.sections():
                self._parts.append((name, f"[{name}]", []))
                self._set(name, given)
                changes[name] = {"before": None, "after": self.options(name)}
            elif changed := self._set(name, given):
                changes[name] = changed
        return changes

    def remove_option(self, section: str | None, key: str) -> str | None:
        old = self.options(section).get(key)
        for lines in self._bodies(section):
            lines[:] = [line for line in lines if line.key != key]
        return old

    def remove_section(self, section: str) -> dict[str, str] | None:
        old = self.options(section) if section in self.sections() else None
        self._parts = [part for part in self._parts if part[0] != section]
        return old

    def text(self, *, no_spaces: bool = False) -> str:
        joint = self._separator if no_spaces or self._separator.isspace() else f" {self._separator} "

        def shown(line: Line) -> str:
            return line.value if line.key is None else line.written or f"{line.indent}{line.key}{joint}{line.value}"

        blocks = [[heading] * bool(heading) + [shown(line) for line in lines] for _, heading, lines in self._parts]
        return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)

    def _bodies(self, section: str | None) -> list[list[Line]]:
        return [lines for name, _, lines in self._parts if name == section]

    def _set(self, section: str | None, values: Mapping[Data, Data]) -> dict[str, Data]:
        present, changes = self.options(section), {}
        for key, value in ((str(key), str(value).strip()) for key, value in values.items()):
            value = re.sub(r"\n+(?=\S)", "\n    ", value)  # a further line must be indented to belong to the value
            if present.get(key) != value:
                changes[key] = {"before": present.get(key), "after": value}
                for lines in self._bodies(section):
                    lines[:] = [line._replace(value=value, written=None) if line.key == key else line for line in lines]
                if key not in present:
                    self._bodies(section)[-1].append(Line(key, value))
        return changes
