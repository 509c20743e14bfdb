"""HTTP requests."""

from __future__ import annotations

import json
from typing import NamedTuple

from natron import saltyaml
from natron.drivers.http import Request, retry
from natron.errors import Error, fails_if
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data

__all__ = ["query", "wait_for_successful_query"]


class Answer(NamedTuple):
    """What to return beside the body.

    status, headers, text: Add these.
    decode: Add the body as data, under `dict`.
    decode_type: json, yaml, xml or plain; by default, what the answer says that it is.
    decode_body: False leaves the body as bytes.
    text_out, headers_out, decode_out: Files to write these parts to.
    raise_error: False returns no `error` for a failure, and succeeds.
    """

    status: bool = False
    headers: bool = False
    text: bool = False
    decode: bool = False
    decode_type: str = "auto"
    decode_body: bool = True
    text_out: str | None = None
    headers_out: str | None = None
    decode_out: str | None = None
    raise_error: bool = True


@fails_if(lambda found: "error" in found)
def query(host: Host, url: str, *, request: Request, answer: Answer) -> dict[str, Data]:
    """Send a request. A failure is returned under `error`.

    Example: https://example.com/health status=True decode=True
    """
    try:
        response = request.send(host, url)
    except Error as error:
        return {"error": error.message} if answer.raise_error else {"body": None}
    text = response.body.decode(errors="replace")
    body = text if answer.decode_body else response.body
    if response.status >= 400 and answer.raise_error:
        return {"body": body, "status": response.status, "error": f"HTTP {response.status}"}
    found: dict[str, Data] = {"body": body}
    found.update({"status": response.status} if answer.status else {})
    found.update({"headers": response.headers} if answer.headers else {})
    found.update({"text": body} if answer.text else {})
    if answer.decode:
        kind = answer.decode_type
        if kind == "auto":
            said = next((value for key, value in response.headers.items() if key.lower() == "content-type"), "json")
            kind = next((each for each in ("xml", "json", "yaml") if each in said), "plain")
        found.update({"text": body} if kind == "plain" else {"dict": _decoded(text, kind)})
    heading = Blob.of("".join(f"{key}: {value}\n" for key, value in response.headers.items()))
    for path, blob in ((answer.text_out, None), (answer.decode_out, None), (answer.headers_out, heading)):
        if path:
            host.files.replace(host.files.follow(path), blob or Blob(response.body))
    return found


def wait_for_successful_query(
    host: Host, url: str, wait_for: float = 300, *, request_interval: float = 1, request: Request, answer: Answer
) -> dict[str, Data]:
    """Repeat a request until it succeeds, for up to `wait_for` seconds.

    Example: http://localhost:8080/health wait_for=60
    """

    def attempt() -> dict[str, Data]:
        found = query(host, url, request=request, answer=answer._replace(raise_error=True))
        if "error" in found:
            raise Error(found["error"])
        return found

    return retry(attempt, wait_for, request_interval)


def _decoded(text: str, kind: str) -> Data:
    from xml.etree import ElementTree

    def data(element: ElementTree.Element) -> Data:
        children: dict[str, list[Data]] = {}
        for child in element:
            children.setdefault(child.tag.rpartition("}")[2], []).append(data(child))
        return {tag: values[0] if len(values) == 1 else values for tag, values in children.items()} or element.text

    if kind not in ("json", "yaml", "xml"):
        raise Error(f"decode_type must be auto, json, yaml, xml or plain, not {kind}")
    try:
        if kind == "xml":
            return [data(item) if len(item) else {item.tag: item.text} for item in ElementTree.fromstring(text)]
        return json.loads(text.removeprefix("\ufeff")) if kind == "json" else saltyaml.load(text)
    except (ValueError, ElementTree.ParseError) as error:
        raise Error(f"the answer is not {kind}: {error}") from None
