"""Errors that say what is wrong, where, and what to try. Any other exception is our bug."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., object])

LONGEST_QUOTED = 1000  # a longer line is left out whole, as a secret that is cut in two could not be hidden


class Where(NamedTuple):
    """A place in a file that the user wrote."""

    file: str
    line: int = 0  # 0 stands for the file as a whole
    text: str = ""  # the line itself

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @classmethod
    def within(cls, file: str, contents: str, line: int) -> Where:
        lines = _lines(contents)
        text = lines[line - 1].rstrip("\r") if 0 < line <= len(lines) else ""
        return cls(file, line, text if len(text) <= LONGEST_QUOTED else "")


@lru_cache(maxsize=1)  # a file's errors come together, and there may be thousands
def _lines(contents: str) -> list[str]:
    return contents.split("\n")


class Error(Exception):
    """Something that the user can put right. `report` holds what a failed action changed all the same."""

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        where: Where | None = None,
        report: dict[str, Any] | None = None,
        rule: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.where = where
        self.report = report
        self.rule = rule  # the name that lint knows this kind of error by

    def describe(self, severity: str = "error") -> str:
        lines = [f"{self.where}: {severity}: {self.message}" if self.where else f"{severity}: {self.message}"]
        if self.where and self.where.text:
            lines.append(f"{self.where.line:5} | {self.where.text}")
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)

    def each(self) -> list[Error]:
        return [self]


class Errors(Error):
    """Several errors, reported together."""

    def __init__(self, errors: Iterable[Error]) -> None:
        # A faulty file that several others import is reported once.
        self.errors = list({single.describe(): single for error in errors for single in error.each()}.values())
        super().__init__("; ".join(error.message for error in self.errors))

    def describe(self, severity: str = "error") -> str:
        return "\n".join(error.describe(severity) for error in self.errors)

    def each(self) -> list[Error]:
        return self.errors


class Unavailable(Error, KeyError):
    """A state or function that is not there. Templates merely ask, so the hint is worked out only to be shown."""

    def __init__(self, message: str, explain: Callable[[], str | None]) -> None:
        super().__init__(message)
        self.explain = explain

    def __str__(self) -> str:
        return self.message

    def describe(self, severity: str = "error") -> str:
        self.hint = self.hint or self.explain()
        return super().describe(severity)


class Described(Error):
    """An error that another process has already put into words."""

    def describe(self, severity: str = "error") -> str:
        return self.message


class Interrupted(Error):
    """Ctrl-C or SIGTERM. The run ends, and reports what was done."""

    def __init__(self) -> None:
        super().__init__("interrupted; this state may be half done, and those after it did not run")


def on_failure(answer: Callable[[Error], object]) -> Callable[[F], F]:
    """Mark a function whose callers test its answer, as Salt's is tested. Its error becomes a warning and `answer`."""

    def mark(function: F) -> F:
        function.on_failure = answer  # type: ignore[attr-defined]
        return function

    return mark


def false_on_failure(function: F) -> F:
    return on_failure(lambda error: False)(function)


def fails_if(test: Callable[[Any], bool]) -> Callable[[F], F]:
    """Mark a function that returns its failures. They fail a job or `module.run`, but no caller that can look."""

    def mark(function: F) -> F:
        function.fails_if = test  # type: ignore[attr-defined]
        return function

    return mark


def is_marked_failure(callee: object, value: object) -> bool:
    test = getattr(getattr(callee, "function", None), "fails_if", None)
    return bool(test and test(value))


def as_error(exception: BaseException) -> Error:
    """Say what went wrong in a state or function, without a traceback."""
    if isinstance(exception, Error):
        return exception
    if isinstance(exception, KeyboardInterrupt):
        return Interrupted()
    if isinstance(exception, OSError):
        subject = exception.filename2 or exception.filename
        return Error(f"{subject}: {exception.strerror}" if subject else exception.strerror or str(exception))
    frame = exception.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    origin = f" ({frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno})" if frame else ""
    return Error(f"{type(exception).__name__}: {exception}{origin}", hint="if the arguments are right, this is our bug")


def did_you_mean(word: object, known: Iterable[object]) -> str | None:
    """Return a hint that names the closest of the known words, if one is close."""
    from difflib import get_close_matches

    close = get_close_matches(str(word), [str(other) for other in known if other != word], n=1, cutoff=0.7)
    return f"did you mean {close[0]}?" if close else None
