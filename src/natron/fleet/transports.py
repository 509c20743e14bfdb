"""How the commands of anyone but root reach the master: by its socket for all accounts, or through the API.

A request is one line of JSON, and its answer has the frames of `util.ipc`, one a line.
"""

from __future__ import annotations

import socket
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from natron.errors import Error
from natron.util import ipc, json_text
from natron.util.data import Data

if TYPE_CHECKING:
    import ssl
    from http.client import HTTPResponse

API_NAME = "api.natron.invalid"  # in the API's own certificate, so that a pinned CA vouches for it under any address
PULSE_S = 15  # the API is never silent for longer


class Transport:
    token = ""

    def stream(self, kind: str, /, **fields: object) -> Generator[Any, None, Any]:
        for line in filter(bytes.strip, self._lines({"kind": kind, "fields": fields})):
            try:
                reply = json_text.unpack(line)
            except ValueError:  # it was cut short
                break
            if "error" in reply:
                raise ipc.raised(reply)
            if "done" in reply:
                return reply["done"]
            yield reply["item"]
        raise ipc.Gone("the master went away")

    def ask(self, kind: str, /, **fields: object) -> Any:
        return ipc.final(self.stream(kind, **fields))

    def log_in(self, eauth: str, username: str, password: str) -> None:
        self.token = self.ask("login", eauth=eauth, username=username, password=password)["token"]

    def log_out(self) -> None:
        self.ask("logout")

    def _lines(self, request: dict[str, Data]) -> Iterator[bytes]:
        raise NotImplementedError


class UserSocket(Transport):
    """Without a token, the kernel tells the master who asks."""

    def __init__(self, path: str, token: str = "") -> None:
        self.path, self.token = path, token

    def _lines(self, request: dict[str, Data]) -> Iterator[bytes]:
        with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as lines:
            try:
                line.connect(self.path)
            except OSError as error:
                hint = "is it running, with publisher_acl or external_auth?"
                raise ipc.Gone(f"cannot reach a master at {self.path}: {error.strerror}", hint=hint) from None
            try:
                line.sendall(json_text.pack({**request, "token": self.token}))
                yield from lines
            except ConnectionError:
                return


class Api(Transport):
    renewal = "run `natron login {url}`"  # the hint for a token that has ended

    def __init__(self, url: str, token: str = "", authority: str = "") -> None:
        """`authority` has the certificates to trust, in place of the system's."""
        from urllib.parse import urlsplit

        self.url, self.token, self.authority = url.rstrip("/"), token, authority
        try:
            self._address = address = urlsplit(self.url)
            self._host, self._port = address.hostname or "", address.port or (443 if address.scheme == "https" else 80)
        except ValueError as error:
            raise Error(f"{url} is not an address: {error}") from None
        is_near = address.scheme == "http" and self._host in ("localhost", "127.0.0.1", "::1")
        if not (self._host and (address.scheme == "https" or is_near)) or address.username or address.query:
            raise Error("the API's address must be like https://master.example.com:8000")
        if not (token.isascii() and token.isprintable()):
            raise Error("the token has characters that no token has")

    def log_in(self, eauth: str, username: str, password: str) -> None:
        with self._answer("/token", {"eauth": eauth, "username": username, "password": password}) as answer:
            self.token = json_text.unpack(answer.read())[0]["token"]

    def log_out(self) -> None:
        with self._answer("/logout", {}):
            pass

    def pin(self, wanted: str) -> None:
        """Trust the certificate that the server offers as its CA, if it has this fingerprint."""
        import ssl

        with self._answer("/ca.pem", None, verified=False) as answer:
            offered = answer.read(1 << 16).decode("ascii", "replace")
        if fingerprint(offered).replace(":", "") != wanted.lower().replace(":", "").strip():
            raise Error(
                f"the CA of {self.url} has another fingerprint", hint="ask whoever runs it; the API logs its own"
            )
        self.authority = ssl.DER_cert_to_PEM_cert(_first_certificate(offered))  # and nothing that came with it

    def _lines(self, request: dict[str, Data]) -> Iterator[bytes]:
        with self._answer("/command", request) as answer:
            yield from answer

    @contextmanager
    def _answer(self, path: str, body: Data, *, verified: bool = True) -> Iterator[HTTPResponse]:
        from http.client import HTTPConnection, HTTPException

        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        headers.update({"X-Auth-Token": self.token} if self.token and verified else {})
        with closing(HTTPConnection(self._host, self._port)) as connection:
            connection.sock = self._connect(verified=verified)
            method, data = ("GET", None) if body is None else ("POST", json_text.pack(body))
            try:
                connection.request(method, self._address.path + path, data, headers)
                if (answer := connection.getresponse()).status != 200:
                    raise self._refusal(answer)
                yield answer
            except (OSError, HTTPException):
                raise ipc.Gone(f"the connection to {self.url} was lost") from None
            except (ValueError, LookupError):
                raise Error(f"{self.url} does not answer as natron's API does") from None

    def _connect(self, *, verified: bool) -> socket.socket:
        import ssl

        context, name = self._trust()
        if not verified:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            line = socket.create_connection((self._host, self._port), PULSE_S * 4)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return context.wrap_socket(line, server_hostname=name) if self._address.scheme == "https" else line
        except ssl.SSLCertVerificationError as error:
            hint = "pin the fleet's CA with `natron login --fingerprint`, or name a CA's file with --ca"
            raise Error(f"the certificate of {self.url} is not trusted: {error.verify_message}", hint=hint) from None
        except OSError as error:
            raise ipc.Gone(f"cannot reach {self.url}: {error.strerror or error}", hint="is its API running?") from None

    def _trust(self) -> tuple[ssl.SSLContext, str]:
        """Return the context, and the name that the server's certificate must have."""
        import ssl

        try:
            context = ssl.create_default_context(cadata=self.authority or None)
        except (ssl.SSLError, TypeError):
            raise Error("the CA to trust is not a certificate in PEM") from None
        if not self.authority:
            return context, self._host
        context.verify_flags |= 0x80000  # VERIFY_X509_PARTIAL_CHAIN, so that what is pinned need not be a root
        is_fleets = any("'natron fleet'" in str(each["subject"]) for each in context.get_ca_certs())
        return context, API_NAME if is_fleets else self._host

    def _refusal(self, answer: HTTPResponse) -> Error:
        try:
            told = json_text.unpack(answer.read(1 << 16))
        except ValueError:  # a proxy's page
            told = {"return": f"{self.url} answers {answer.status} {answer.reason}"}
        if answer.status in (502, 503, 504):
            return ipc.Gone(told["return"], hint=told.get("hint") or "try again later")
        if answer.status == 401:
            return ipc.Denied(told["return"], hint=self.renewal.format(url=self.url) if self.token else None)
        return Error(told["return"], hint=told.get("hint"))


def fingerprint(pem: str) -> str:
    import hashlib

    return hashlib.sha256(_first_certificate(pem)).digest().hex(":")


def _first_certificate(pem: str) -> bytes:
    import ssl

    try:
        return ssl.PEM_cert_to_DER_cert("".join(pem.partition(ssl.PEM_FOOTER)[:2]))
    except ValueError:
        raise Error("what should be a certificate is not one in PEM") from None
