"""All that a render reads of Jinja's private attributes. `compiler.py` extends its code generator, and no more."""

from __future__ import annotations

import re
from collections.abc import Iterable
from types import FrameType

import jinja2
from jinja2.environment import TemplateModule
from jinja2.utils import missing

NO_OWNER = missing
CALL_KEYWORDS = ("_loop_vars", "_block_vars")  # which compiled code adds to every call


def pieces_of(imported: TemplateModule) -> Iterable[str]:
    return imported._body_stream


def undefined_in(frame: FrameType) -> tuple[object, str] | None:
    """Return what lacks a name, and that name, if the frame is that of an Undefined which fails for this reason."""
    value = frame.f_locals.get("self")
    if isinstance(value, jinja2.Undefined) and not value._undefined_hint:
        return value._undefined_obj, str(value._undefined_name)
    return None


def template_of(frame: FrameType) -> jinja2.Template | None:
    return frame.f_globals.get("__jinja_template__")


def variables_in(frame: FrameType) -> list[str]:
    local = [key.split("_", 2)[2] for key in frame.f_locals if re.match(r"l_\d+_", key)]
    return [*local, *(frame.f_locals["context"].get_all() if "context" in frame.f_locals else ())]
