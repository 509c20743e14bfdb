"""Runs a compiled graph: requisites, guards, and the one place where a plan's changes are performed."""

from __future__ import annotations

from natron.plan.result import Result, State

__all__ = ["Result", "State"]
