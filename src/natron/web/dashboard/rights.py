"""What each page needs: the permission for the runner or wheel function that would tell the same."""

from __future__ import annotations

from natron.fleet.rules import Call
from natron.web.session import Session

SECTIONS = {"Fleet": "", "Jobs": "/jobs", "Rollouts": "/rollouts", "Keys": "/keys"}


def needed(page: str, name: str = "") -> tuple[str, Call]:
    """Return the client and the call. `page` is a section, or the kind of thing that `name` is."""
    return {
        "Fleet": ("runner", Call("manage.status")),
        "Jobs": ("runner", Call("jobs.list_jobs")),
        "Rollouts": ("runner", Call("rollout.list")),
        "Keys": ("wheel", Call("key.finger", (), {"match": "*"})),
        "hosts": ("runner", Call("cache.grains", (), {"tgt": name})),
        "jobs": ("runner", Call("jobs.list_job", (), {"jid": name})),
        "rollouts": ("runner", Call("rollout.status", (name,))),
    }[page]


def may_open(session: Session | None, page: str, name: str = "") -> bool:
    return bool(session and session.may(*needed(page, name)))


def missing(session: Session) -> dict[str, str]:
    """Return the function that the user lacks for each part of the dashboard that they are not offered."""
    parts = {**{name: name for name in SECTIONS}, "hosts": "A host", "jobs": "A job", "rollouts": "A rollout"}
    return {title: needed(page)[1].function for page, title in parts.items() if not may_open(session, page)}
