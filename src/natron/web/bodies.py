"""Bodies of requests and answers: JSON, YAML and forms."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import Response

from natron import saltyaml
from natron.errors import Error
from natron.remote import portable
from natron.util.data import Data
from natron.util.json_text import MAX_DEPTH, jsonable, to_json
from natron.web import Refusal

JSON, YAML, FORM = "application/json", "application/x-yaml", "application/x-www-form-urlencoded"
ARRIVAL_S = 60
_ANSWERS = {JSON: JSON, YAML: YAML, "application/yaml": YAML, "application/*": JSON, "*/*": JSON}


def is_form(request: Request) -> bool:
    return _kind(request) == FORM


async def read(request: Request) -> Data:
    """Return the body as plain data. In a form, a field that is repeated makes a list."""
    if not (parse := _PARSERS.get(kind := _kind(request))):
        raise Refusal(406, f"a body of the type {kind:.80} cannot be read", hint="send JSON, YAML or a form")
    raw = await raw_body(request)
    try:
        text = raw.decode()
        data = await asyncio.to_thread(parse, text) if text else {}
        require_shallow(data)
        return portable(data)
    except (ValueError, RecursionError, Error):  # the parser's own words may quote a password
        raise Error(f"the body is not valid {kind} in UTF-8, or is nested more than {MAX_DEPTH} deep") from None


async def raw_body(request: Request) -> bytes:
    """Return the body, and read no more of it than the limit."""
    if "body" not in request.scope:
        limit, body = request.app.state.auth.settings.http.max_request_body_size, bytearray()
        too_large = Refusal(413, f"the body is past the limit of {limit:,} bytes", hint="see max_request_body_size")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        try:
            async with asyncio.timeout(ARRIVAL_S):
                async for part in request.stream():
                    body += part
                    if len(body) > limit:
                        raise too_large
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {ARRIVAL_S} seconds") from None
        request.scope["body"] = body
    return bytes(request.scope["body"])


def wanted(request: Request) -> str | None:
    """Return the type to answer in, if the client takes one of ours."""

    def rank(offer: str) -> tuple[float, bool]:
        quality = re.search(r";\s*q=(\d?\.?\d+)", offer)
        return -float(quality[1]) if quality else -1, "*" in offer

    offers = sorted((request.headers.get("accept") or "*/*").lower().split(","), key=rank)
    return next(filter(None, (_ANSWERS.get(offer.partition(";")[0].strip()) for offer in offers)), None)


def answer(request: Request, data: Data, status: int = 200) -> Response:
    if wanted(request) == YAML:
        return Response(to_yaml(data), status, None, YAML)
    return Response(to_json(data), status, None, JSON)


def to_yaml(data: Data) -> str:
    return saltyaml.dump(jsonable(data), default_flow_style=False, sort_keys=False)


def _kind(request: Request) -> str:
    return request.headers.get("content-type", FORM).partition(";")[0].strip().lower()


def _form(text: str) -> dict[str, Data]:
    fields = parse_qs(text, keep_blank_values=True, errors="strict", max_num_fields=10_000)
    return {key: values if values[1:] else values[0] for key, values in fields.items()}


def require_shallow(data: Data) -> None:
    level = [data]
    for _ in range(MAX_DEPTH):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, (dict, list)))
        level = [item for items in nested for item in items]
    if level:
        raise Error(f"the body is nested more than {MAX_DEPTH} deep")


_PARSERS: dict[str, Callable[[str], Data]] = {
    **dict.fromkeys((JSON, "text/plain"), json.loads),
    **dict.fromkeys((YAML, "application/yaml", "text/yaml"), saltyaml.load),
    FORM: _form,
}
