"""Pages from templates. Every value is escaped, and no template says otherwise."""

from __future__ import annotations

import time
from datetime import datetime, timezone
from functools import partial
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from natron.web.auth import auth_of
from natron.web.dashboard import returns, rights
from natron.web.session import Session

_SPANS = (("d", 86400), ("h", 3600), ("min", 60))


def home(request: Request) -> str:
    return f"{auth_of(request).settings.http.root_prefix}/dashboard"


def render(request: Request, page: str, session: Session | None = None, status: int = 200, **shown: object) -> Response:
    query = dict(request.query_params)

    def here(**changes: object) -> str:
        """Link to this page with another query. A new choice starts from the first page."""
        return "?" + urlencode({key: value for key, value in {**query, "page": None, **changes}.items() if value})

    around: dict[str, object] = {"home": home(request), "query": query, "here": here}
    around.update(user=session and session.user.name, eauths=auth_of(request).logins.eauths)
    around.update(sections=rights.SECTIONS, may_open=partial(rights.may_open, session))
    around["missing"] = rights.missing(session) if session else {}
    return HTMLResponse(_templates.get_template(f"{page}.html").render(**around, **shown), status)


def _when(moment: float | str) -> datetime:
    """Read a time, or the time in a job's ID."""
    if isinstance(moment, str):
        return datetime.strptime(moment[:14], "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc)
    return datetime.fromtimestamp(moment, timezone.utc)


def _ago(moment: datetime) -> str:
    seconds = time.time() - moment.timestamp()
    return next((f"{seconds // span:.0f} {unit} ago" for unit, span in _SPANS if seconds >= span), "just now")


def _duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(when=_when, ago=_ago, duration=_duration, number="{:,}".format)
_templates.filters.update(text=returns.text, fact=returns.fact)
