"""HTTP requests."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode, urlsplit

from natron import render, saltyaml
from natron.errors import Error
from natron.host import Host, downloads
from natron.host.files import Blob
from natron.render.source import Source
from natron.tree.fetch import fetch

__all__ = ["query", "wait_for_successful_query"]

T = TypeVar("T")


class Request(NamedTuple):
    """What to send.

    params: A mapping for the query string.
    data: The body; a mapping is sent as a form. `data_file` names a source for it.
    header_dict, header_list, header_file: Headers, as a mapping, as `Name: value` lines, or in a source.
    data_render, header_render: Render `data_file` or `header_file` with Jinja first, with `template_dict`.
    formdata: Send the body as a file in a multipart form.
    auth: A user and a password, in place of `username` and `password`.
    cert: The client's certificate, or a list of it and its key.
    timeout: Seconds of silence after which to give up.
    backend: Has no bearing, since there is one client.
    """

    method: str = "GET"
    params: Any = None
    data: Any = None
    data_file: str | None = None
    data_render: bool = False
    header_dict: Any = None
    header_list: list[str] | None = None
    header_file: str | None = None
    header_render: bool = False
    template_dict: Any = None
    formdata: bool = False
    formdata_fieldname: str = "file"
    formdata_filename: str = ""
    username: str | None = None
    password: str | None = None
    auth: list[str] | None = None
    cert: list[str] | None = None
    verify_ssl: bool = True
    ca_bundle: str | None = None
    agent: str | None = None
    port: int | None = None
    timeout: float = downloads.SILENCE_S
    backend: str | None = None

    def send(self, host: Host, url: str) -> downloads.Response:
        lines = [*self._file(host, self.header_file, self.header_render).text().splitlines(), *(self.header_list or ())]
        headers = {
            key.strip().title(): value.strip() for key, _, value in (line.partition(":") for line in lines) if key
        }
        headers.update({str(key).title(): str(value) for key, value in dict(self.header_dict or {}).items()})
        headers.update({"User-Agent": self.agent} if self.agent else {})
        user, password = (self.auth[0], "".join(self.auth[1:2])) if self.auth else (self.username, self.password)
        if user is not None:
            host.secrets.add(password)
            headers["Authorization"] = downloads.basic_authorization(user, password or "")
        body = self._body(host, headers)
        parts = urlsplit(url)
        if self.port and ":" not in parts.netloc.rpartition("@")[2].rpartition("]")[2]:
            parts = parts._replace(netloc=f"{parts.netloc}:{self.port}")
        more = self.params if isinstance(self.params, str) else urlencode(self.params or {}, doseq=True)
        url = parts._replace(query="&".join(filter(None, [parts.query, more]))).geturl()
        tls = downloads.Tls(self.verify_ssl, self.ca_bundle, tuple(self.cert or ()))
        return downloads.request(
            host, url, method=self.method.upper(), headers=headers, data=body, tls=tls, timeout=self.timeout
        )

    def _body(self, host: Host, headers: dict[str, str]) -> bytes | None:
        data = self._file(host, self.data_file, self.data_render).read() if self.data_file else self.data
        if isinstance(data, (Mapping, list)):
            as_json = isinstance(data, list) or "json" in headers.get("Content-Type", "")
            data = json.dumps(data) if as_json else urlencode(data, doseq=True)
        body = data if data is None or isinstance(data, bytes) else str(data).encode()
        if not self.formdata:
            return body
        boundary = os.urandom(16).hex()
        headers["Content-Type"] = f"multipart/form-data; boundary={boundary}"
        names = f"name={json.dumps(self.formdata_fieldname)}; filename={json.dumps(self.formdata_filename)}"
        head = f"--{boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n"
        return head.encode() + (body or b"") + f"\r\n--{boundary}--\r\n".encode()

    def _file(self, host: Host, source: str | None, is_template: bool) -> Blob:
        if not source:
            return Blob(b"")
        file = fetch(host, source)
        if not is_template:
            return Blob(path=file)
        return Blob.of(
            render.template(host, Source(file, host.tree, host.turn.saltenv), "jinja", self.template_dict or {})
        )


class Answer(NamedTuple):
    """What to return beside the body.

    status, headers, text: Add these.
    decode: Add the body as data, under `dict`.
    decode_type: json, yaml, xml or plain; by default, what the answer says that it is.
    decode_body: False leaves the body as bytes.
    text_out, headers_out, decode_out: Files to write these parts to.
    raise_error: False returns no `error` for a failure.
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


def query(host: Host, url: str, *, request: Request, answer: Answer) -> dict[str, Any]:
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
    found: dict[str, Any] = {"body": body}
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
) -> dict[str, Any]:
    """Repeat a request until it succeeds, for up to `wait_for` seconds.

    Example: http://localhost:8080/health wait_for=60
    """

    def attempt() -> dict[str, Any]:
        found = query(host, url, request=request, answer=answer._replace(raise_error=True))
        if "error" in found:
            raise Error(found["error"])
        return found

    return patiently(attempt, wait_for, request_interval)


def patiently(attempt: Callable[[], T], seconds: float, interval: float) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Error:
            if time.monotonic() + interval > deadline:
                raise
        time.sleep(interval)


def _decoded(text: str, kind: str) -> Any:
    from xml.etree import ElementTree

    def data(element: ElementTree.Element) -> Any:
        children: dict[str, list[Any]] = {}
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
