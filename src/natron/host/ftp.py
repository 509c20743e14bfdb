"""A download by FTP. urllib's own ignores the server's word that a transfer broke off, and lists a folder as a file."""

from __future__ import annotations

import ftplib
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from email.message import Message
from urllib.parse import unquote, urlsplit

_NO_SUCH_FILE = "550"


class Transfer(ExitStack):
    """It looks like an answer by HTTP: an absent file has the status 404, and `length` counts down what is to come."""

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__()
        self.status, self.reason, self.headers = 200, "", Message()
        self.length: int | None = None
        parts = urlsplit(url)
        with ExitStack() as opened, _as_os_error():
            self._server = opened.enter_context(closing(ftplib.FTP(timeout=timeout)))
            self._server.connect(parts.hostname or "", parts.port or ftplib.FTP_PORT)
            self._server.login(unquote(parts.username or ""), unquote(parts.password or ""))
            self._server.voidcmd("TYPE I")
            folder, name = posixpath.split(unquote(parts.path.removeprefix("/")))
            try:
                if folder:
                    self._server.cwd(folder)
                with suppress(ftplib.error_perm):  # not every server tells
                    self.length = self._server.size(name)
                self._data = opened.enter_context(self._server.transfercmd(f"RETR {name}"))
            except ftplib.error_perm as refusal:
                if not str(refusal).startswith(_NO_SUCH_FILE):
                    raise
                self.status, self.reason, self.length = 404, str(refusal), None
            self.push(opened.pop_all())

    def read(self, size: int) -> bytes:
        if self.status != 200:
            return b""
        if chunk := self._data.recv(size):
            self.length = self.length and max(self.length - len(chunk), 0)
        else:
            self._data.close()
            with _as_os_error():
                self._server.voidresp()
        return chunk


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except ftplib.Error as error:
        raise OSError(str(error)) from None
    except EOFError:
        raise OSError("the server hung up") from None
