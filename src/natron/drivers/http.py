"""One HTTP request, with the arguments that Salt takes for it."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode, urlsplit

from natron import render
from natron.errors import Error
from natron.host import Host, downloads
from natron.host.files import Blob
from natron.render.source import Source
from natron.tree.fetch import fetch
from natron.util.data import Data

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
    params: Data = None
    data: Data = None
    data_file: str | None = None
    data_render: bool = False
    header_dict: Data = None
    header_list: list[str] | None = None
    header_file: str | None = None
    header_render: bool = False
    template_dict: Data = None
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
        fields = (line.partition(":") for line in lines)
        headers = {key.strip().title(): value.strip() for key, _, value in fields if key}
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
        method = self.method.upper()
        return downloads.request(host, url, method=method, headers=headers, data=body, tls=tls, timeout=self.timeout)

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
        template = Source(file, host.tree, host.current.saltenv)
        return Blob.of(render.template(host, template, "jinja", self.template_dict or {}))


def retry(attempt: Callable[[], T], seconds: float, interval: float) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Error:
            if time.monotonic() + interval > deadline:
                raise
        time.sleep(interval)
