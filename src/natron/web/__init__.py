"""The HTTP API and the dashboard. They keep nothing, and ask the master through its socket."""

from __future__ import annotations

from importlib.util import find_spec

from natron.errors import Error


class Refusal(Error):
    """An error with its HTTP status. Any other `Error` is the request's fault, and so a 400."""

    def __init__(self, status: int, message: str, *, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.status = status


class NotLoggedIn(Refusal):
    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(401, message, hint=hint)


def require_libraries() -> None:
    if not all(map(find_spec, ("cryptography", "msgspec", "pamela", "prometheus_client", "starlette", "uvicorn"))):
        raise Error("the API needs Python 3.11 and some more packages", hint="install natron[api]")
