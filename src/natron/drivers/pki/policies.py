"""Signing policies, and both ends of a request to the minion that is a CA. X.509 and OpenSSH share them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from natron import match
from natron.arguments import signature
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data, as_list

Arguments = dict[str, Data]
_OPTIONS = {"x509": "x509_signing_policies", "ssh_pki": "ssh_signing_policies"}
_WAIT_S = 30


class Authority(NamedTuple):
    """Who signs.

    ca_server: The minion that signs. The master's `peer` must let this host call its `sign_remote_certificate`.
    signing_policy: The policy whose settings override those given here. A ca_server signs by policies only.
    """

    ca_server: str | None = None
    signing_policy: str | None = None

    def policy(self, host: Host, module: str) -> Arguments:
        """Return the policy. That of a ca_server has no secrets, and has its keys as text."""
        if self.ca_server:
            known, key = host.once(_remote_policies), (module, self)
            if key not in known:
                known[key] = self.ask(host, module, {}, policy_only=True)
            return dict(known[key])
        if self.signing_policy and not (found := local(host, module, self.signing_policy)):
            raise _unknown(module, self.signing_policy)
        return found if self.signing_policy else {}

    def ask(self, host: Host, module: str, arguments: Arguments, *, policy_only: bool = False) -> Data:
        if not self.signing_policy:
            raise Error("a ca_server needs a signing_policy")
        function = f"{module}.sign_remote_certificate"
        words = {"signing_policy": self.signing_policy, "kwargs": arguments, "get_signing_policy_only": policy_only}
        call = [{"__kwarg__": True, **words}]
        answers = host.functions["publish.publish"](self.ca_server, function, call, timeout=_WAIT_S)
        if len(answers) != 1:
            problem = f"names {len(answers)} minions" if answers else "did not answer"
            raise Error(f"the ca_server {self.ca_server} {problem}", hint="give the ID of one minion that is up")
        (answer,) = answers.values()
        if not isinstance(answer, Mapping) or answer.get("errors") or "data" not in answer:
            reason = "; ".join(map(str, answer.get("errors") or ())) if isinstance(answer, Mapping) else answer
            raise Error(f"the ca_server {self.ca_server} refused: {reason}")
        return answer["data"]


def _remote_policies(host: Host) -> dict[tuple[str, Authority], Arguments]:
    return {}


def _unknown(module: str, name: str) -> Error:
    return Error(f"there is no signing policy {name}", hint=f"define it under {_OPTIONS[module]}")


def local(host: Host, module: str, name: str) -> Arguments:
    """Return a policy from the pillar or else the configuration, or nothing."""
    for source in (host.pillar, host.options, host.grains):
        if found := (source.get(_OPTIONS[module]) or {}).get(name):
            if not all(isinstance(part, Mapping) for part in as_list(found)):
                raise Error(f"the signing policy {name} is neither a mapping nor a list of them")
            policy = {key: value for part in as_list(found) for key, value in part.items()}
            host.secrets.add(policy.get("signing_private_key_passphrase"))
            return policy
    return {}


def answer(host: Host, module: str, name: str, respond: Callable[[Arguments], Data]) -> dict[str, Data]:
    """Answer a minion that the policy admits."""
    try:
        if not (policy := local(host, module, name)):
            raise _unknown(module, name)
        if "minions" in policy and not _admits(host, policy["minions"]):
            raise Error("minion not permitted to use specified signing policy")
        return {"data": respond(policy), "errors": []}
    except Error as error:
        return {"data": None, "errors": [host.secrets.hide(error.message)]}


def _admits(host: Host, target: Data) -> bool:
    if not host.peer:
        raise Error("minion sending this request could not be identified")
    expression = " or ".join(map(str, target)) if isinstance(target, list) else str(target or "")
    if re.search(r"(?<![LE])@", expression):  # only the master knows more of a minion than its ID
        call = [{"__kwarg__": True, "expr": expression, "minion_id": host.peer}]
        return bool(host.functions["publish.runner"]("match.compound_matches", call) == {"res": host.peer})
    return bool(expression) and match.matches(expression, "compound", match.Subject(host.peer, {}, {}, {}))


def flattened(group: Data) -> Arguments:
    """Return those of a group's arguments that do not have their defaults."""
    found: Arguments = {}
    for key, value in zip(group._fields, group):
        if hasattr(value, "_fields"):
            found.update(flattened(value))
        elif value is not group._field_defaults[key]:
            found[key] = value
    return found


def grouped(taker: Callable[..., Data], arguments: Data, what: str) -> Data:
    """Call a function with a mapping for its arguments. A key that it does not take is refused."""
    if not isinstance(arguments, Mapping):
        raise Error(f"{what} is not a mapping")
    for key in signature(taker).unknown(arguments):
        raise Error(f"{what} cannot have {key}", hint=did_you_mean(key, signature(taker).parameters))
    return signature(taker).bind(None, (), arguments)()
