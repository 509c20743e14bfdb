"""Hosts that have only sshd and Python.

On the controller, `rosters` say who they are, `client` reaches one, `host_run` runs a job there and `dispatch` on many.
On the host, `bootstrap` unpacks the `payload`, and `agent` runs the job. The two sides exchange `frames`.
"""

from __future__ import annotations
