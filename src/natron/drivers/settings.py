"""Files that have one setting to a line."""

from __future__ import annotations

from collections.abc import Callable


def with_line(text: str, is_old: Callable[[str], object], new: str | None) -> str:
    """Put `new` in the place of the first line that `is_old`, or else last, and drop the other such lines."""
    lines = text.removesuffix("\n").split("\n") if text else []
    place = next((at for at, line in enumerate(lines) if is_old(line)), len(lines))
    edited = [*lines[:place], *([] if new is None else [new]), *(line for line in lines[place:] if not is_old(line))]
    return text if edited == lines else "".join(f"{line}\n" for line in edited)
