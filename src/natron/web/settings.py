"""Read the API's settings from the master's configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.access.logins import EAUTHS
from natron.util.data import Data

CLIENTS = ("local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async")
T = TypeVar("T")
Path = Annotated[str, Meta(pattern=r"^[\w/.~-]*\Z")]
Seconds = Annotated[float, Meta(gt=0, lt=1e10)]
# To serve without these would let in more than the configuration allows.
_RESTRICTING = ("api_acl", "ssl_allowed_cn", "ssl_ca_certs")
_NOT_HONOURED = ("api_logfile", "api_pidfile", "eauth_acl_module", "eauth_tokens", "keep_acl_in_token", "rest_tornado")


class Http(Struct):
    """The section `rest_cherrypy`."""

    host: str = "0.0.0.0"
    port: Annotated[int, Meta(ge=1, le=65535)] = 8000
    ssl_crt: str = ""
    ssl_key: str = ""
    ssl_chain: str = ""
    disable_ssl: bool = False
    root_prefix: Path = ""
    webhook_url: Path = "/hook"
    webhook_disable_auth: bool = False
    metrics_disable_auth: bool = False
    socket_queue_size: Annotated[int, Meta(ge=1, le=65535)] = 1024
    max_request_body_size: Annotated[int, Meta(ge=1)] = 1 << 20
    max_login_failures: Annotated[int, Meta(ge=1)] = 10  # from one address, in a minute
    audit_file: str = ""
    trusted_proxies: list[str] = []  # whose X-Forwarded-For and X-Forwarded-Proto are believed

    def __post_init__(self) -> None:
        self.root_prefix = f"/{self.root_prefix.strip('/')}".rstrip("/")
        self.webhook_url = f"/{self.webhook_url.strip('/') or 'hook'}"


class Settings(Struct):
    http: Http = msgspec.field(default_factory=Http, name="rest_cherrypy")
    external_auth: dict[str, Data] = {}
    clients: list[str] = msgspec.field(default=[], name="netapi_enable_clients")
    token_expire: Seconds = MasterOptions.declared["token_expire"].default
    timeout: Seconds = MasterOptions.declared["timeout"].default


def read(options: Mapping[str, Data]) -> Settings:
    section = _present(options.get("rest_cherrypy") or {})
    settings = convert({**options, "rest_cherrypy": section}, Settings, "the master's configuration")
    for key in _RESTRICTING:
        if options.get(key) or section.get(key):
            hint = "remove it, and restrict access by external_auth or in a proxy"
            raise Error(f"the option {key} is not supported, and to ignore it would let in too much", hint=hint)
    return settings


def warnings(options: Mapping[str, Data], settings: Settings) -> Iterator[str]:
    section = options.get("rest_cherrypy") or ()
    ignored = [f"rest_cherrypy:{key}" for key in section if key not in Http.__struct_fields__]
    ignored += [f"external_auth:{name}" for name in settings.external_auth if name not in EAUTHS]
    ignored += [f"netapi_enable_clients:{name}" for name in settings.clients if name not in CLIENTS]
    ignored += [key for key in _NOT_HONOURED if options.get(key)]
    yield from (f"the option {key} is not supported, so it is ignored" for key in ignored)
    for eauth in EAUTHS:
        for name in settings.external_auth.get(eauth) or ():
            if name != "*" and set(str(name)) & set("*?|[("):
                yield f"external_auth:{eauth}:{name} is taken as a plain name, and not as a pattern"
    if not any(map(settings.external_auth.get, EAUTHS)):
        yield "external_auth has no rules under pam or ldap, so nobody can log in"
    if not settings.clients:
        yield "netapi_enable_clients names no client, so nothing can be run or shown"
    if settings.http.disable_ssl:
        yield "disable_ssl is on: passwords and tokens travel in the clear, unless a proxy adds TLS"


def convert(fields: Mapping[str, Data], kind: type[T], what: str) -> T:
    """Check fields against their schema. A null is as good as absent, and text will do for a number."""
    try:
        return msgspec.convert(_present(fields), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Error(f"{what} is not valid: {error}".replace("$.", "")) from None


def _present(fields: Data) -> Data:
    return {str(key): it for key, it in fields.items() if it is not None} if isinstance(fields, Mapping) else fields
