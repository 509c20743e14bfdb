"""The one HTTP and FTP client. Import it where it is used: urllib is slow to load."""

from __future__ import annotations

import base64
import ssl
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from natron import __version__
from natron.errors import Error
from natron.host.files import CHUNK
from natron.host.urls import Unreachable, hide_credentials, shown

if TYPE_CHECKING:
    from natron.host import Host

SILENCE_S = 60.0
LARGEST_BODY = 100 << 20  # of a response that is held in memory
_CREDENTIALS = ("Authorization", "Cookie")


class Tls(NamedTuple):
    verify: bool = True
    ca_bundle: str | None = None
    cert: tuple[str, ...] = ()  # the client's certificate, and its key if that is a file of its own


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Stream(NamedTuple):
    status: int
    reason: str
    headers: Any  # an email.message.Message, whose names have no case
    chunks: Iterator[bytes]


def request(
    host: Host,
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    data: bytes | None = None,
    tls: Tls | None = None,
    timeout: float = SILENCE_S,
) -> Response:
    """Return the whole answer, whatever its status. No answer at all is an Error."""
    with stream(host, url, method=method, headers=headers, data=data, tls=tls, timeout=timeout) as answer:
        body = bytearray()
        for chunk in answer.chunks:
            body += chunk
            if len(body) > LARGEST_BODY:
                raise Error(f"the answer from {shown(url)} is larger than {LARGEST_BODY >> 20} MB")
        return Response(answer.status, dict(answer.headers), bytes(body))


@contextmanager
def stream(
    host: Host,
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    data: bytes | None = None,
    tls: Tls | None = None,
    timeout: float = SILENCE_S,
) -> Iterator[Stream]:
    """Yield the answer as it arrives, whatever its status. One that breaks off is an Error."""
    hide_credentials(host, url)
    with _explained(url):
        try:
            answer = _opener(host, tls or Tls()).open(_request(url, method, headers or {}, data), timeout=timeout)
        except HTTPError as refusal:
            answer = refusal
    with answer:
        yield Stream(answer.status or 200, getattr(answer, "reason", ""), answer.headers, _body(url, answer))


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _body(url: str, answer: Any) -> Iterator[bytes]:
    with _explained(url):
        while chunk := answer.read(CHUNK):
            yield chunk
    if getattr(answer, "length", None):  # http.client counts down what was promised, and says nothing
        raise Unreachable(f"cannot fetch {shown(url)}: the connection closed {answer.length} bytes early")


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        untrusted = isinstance(cause, ssl.SSLCertVerificationError)
        hint = "add the server's authority to the system's certificates, or set `ca_bundle`" if untrusted else None
        raise Unreachable(
            f"cannot fetch {shown(url)}: {getattr(cause, 'strerror', None) or cause}", hint=hint
        ) from None


def _request(url: str, method: str, headers: Mapping[str, str], data: bytes | None) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https", "ftp"):
        raise Error(f"{shown(url)} is not an http, https or ftp URL")
    headers = {"User-Agent": f"natron/{__version__}", **headers}
    if parts.username is not None and parts.scheme != "ftp":
        headers["Authorization"] = basic_authorization(unquote(parts.username), unquote(parts.password or ""))
        parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    reserved = "%/:=&?~+!$,;'@()*[]"
    parts = parts._replace(path=quote(parts.path, reserved), query=quote(parts.query, reserved))
    return urllib.request.Request(parts.geturl(), data, headers, method=method)


def _opener(host: Host, tls: Tls) -> urllib.request.OpenerDirector:
    return urllib.request.build_opener(_Proxies(_proxies(host)), _Redirects(), _Https(host, tls), _Ftp())


def _proxies(host: Host) -> dict[str, str]:
    """Return the proxy for each scheme, and under "no" the exceptions. The configuration beats the environment."""
    variables = sorted(host.environment.current().items())  # lower case sorts last, and so wins
    proxies = {key.lower()[: -len("_proxy")]: value for key, value in variables if key.lower().endswith("_proxy")}
    options = host.options
    if options.proxy_host:
        user, password = quote(options.proxy_username, ""), quote(options.proxy_password, "")
        address = f"{options.proxy_host.removeprefix('http://')}:{options.proxy_port or 80}"
        proxies.update(dict.fromkeys(("http", "https"), f"http://{f'{user}:{password}@' if user else ''}{address}"))
    proxies["no"] = ",".join(filter(None, [proxies.get("no"), *options.no_proxy]))
    for proxy in proxies.values():
        hide_credentials(host, proxy)
    return {scheme: proxies[scheme] for scheme in ("http", "https", "ftp", "no") if proxies.get(scheme)}


class _Proxies(urllib.request.ProxyHandler):
    def __init__(self, proxies: dict[str, str]) -> None:
        super().__init__(proxies)
        self._exceptions = {"no": proxies.get("no", "")}

    def proxy_open(self, req: urllib.request.Request, proxy: str, type: str) -> Any:
        if urllib.request.proxy_bypass_environment(req.host, self._exceptions):  # type: ignore[attr-defined]
            return None
        return super().proxy_open(req, proxy, type)


class _Redirects(urllib.request.HTTPRedirectHandler):
    http_error_308 = urllib.request.HTTPRedirectHandler.http_error_307  # Python learnt it in 3.11

    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        if req.type == "https" and urlsplit(newurl).scheme != "https":
            fp.close()
            raise Error(f"{shown(req.full_url)} redirects to {shown(newurl)}, which anyone on the way could forge")
        onward = super().redirect_request(req, fp, 307 if code == 308 else code, msg, headers, newurl)
        if onward:
            onward.remove_header("Proxy-authorization")
            if urlsplit(newurl)[:2] != urlsplit(req.full_url)[:2]:
                for name in _CREDENTIALS:
                    onward.remove_header(name)
        return onward


class _Ftp(urllib.request.FTPHandler):
    def ftp_open(self, req: urllib.request.Request) -> Any:
        from natron.host import ftp

        return ftp.Transfer(req.full_url, req.timeout or SILENCE_S)


class _Https(urllib.request.HTTPSHandler):
    """Loads the certificates only when a URL needs them."""

    def __init__(self, host: Host, tls: Tls) -> None:
        super().__init__(context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        self._host, self._tls = host, tls

    def https_open(self, req: urllib.request.Request) -> Any:
        self._context = ssl.create_default_context(cafile=self._tls.ca_bundle or self._host.options.ca_bundle)
        # Python 3.13 turned this on, and so refuses private authorities that curl and browsers accept.
        self._context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not self._tls.verify:
            self._context.check_hostname, self._context.verify_mode = False, ssl.CERT_NONE
        if self._tls.cert:
            self._context.load_cert_chain(*self._tls.cert[:2])
        return super().https_open(req)
