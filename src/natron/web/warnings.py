"""Warnings about a request. They go into headers, so that bodies stay as Salt's clients expect them."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response

_MOST, _LONGEST = 8, 300  # proxies refuse an answer with more than 4 kB of headers


def warn(request: Request, text: str) -> None:
    request.scope.setdefault("warnings", {})[text.encode("unicode_escape").decode()[:_LONGEST]] = None


def attach(request: Request, response: Response) -> None:
    warnings = list(request.scope.get("warnings", ()))
    for text in warnings[:_MOST] + [f"and {len(warnings) - _MOST} more"] * (len(warnings) > _MOST):
        response.headers.append("Natron-Warning", text.strip())
