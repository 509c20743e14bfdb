"""The broker's four accounts, and who may do what in each. `lobby` is for minions that are not accepted yet.
A reply subject escapes a connection's permissions, so minions never share an account with the store.
"""

from __future__ import annotations

import time
from collections.abc import Mapping

from natron.fleet import tokens
from natron.fleet.master.identity import Identity
from natron.fleet.tokens import ACCOUNT, OPERATOR, USER, Signer

NAMES = ("lobby", "fleet", "store", "system")
TOKEN_LIFE_S = 30 * 24 * 3600
_LOBBY_CONNECTIONS, _LOBBY_PAYLOAD = 1000, 4096
_UNLIMITED = {"subs": -1, "data": -1, "payload": -1}


class Accounts:
    def __init__(self, identity: Identity) -> None:
        self._created = identity.created
        self._operator = Signer(OPERATOR, identity.derive("operator"))
        self._owners = {name: Signer(ACCOUNT, identity.derive(f"account {name}")) for name in NAMES}
        self._minion_signer = Signer(ACCOUNT, identity.derive("minion signing key"))
        self.master = Signer(USER, identity.derive("master user"))
        self.ids = {**{name: owner.nkey for name, owner in self._owners.items()}, "lobby": tokens.LOBBY}

    def operator_token(self) -> str:
        return self._operator.mint(self._operator.nkey, {"type": "operator", "system_account": self.ids["system"]})

    def account_token(self, name: str, revoked: Mapping[str, int] | None = None) -> str:
        """Without `revoked` it is the account as it began, which never replaces a later one in the broker."""
        limits = {**_UNLIMITED, "imports": -1, "exports": -1, "wildcards": True, "conn": -1, "leaf": -1}
        claims: dict[str, object] = {"type": "account", "limits": limits, "revocations": dict(revoked or {})}
        if name == "lobby":
            limits["conn"] = _LOBBY_CONNECTIONS
            claims["signing_keys"] = [self._owners[name].nkey, _confined(tokens.LOBBY_SIGNER, _LOBBY_PAYLOAD)]
        elif name == "fleet":
            claims["signing_keys"] = [_confined(self._minion_signer, -1)]
        elif name == "store":
            limits.update(mem_storage=-1, disk_storage=-1, streams=-1, consumer=-1)
        issued = self._created - 1 if revoked is None else int(time.time())
        return self._operator.mint(self.ids[name], claims, name=name, iat=issued)

    def master_token(self, name: str, issued: int = 0) -> str:
        claims = {"type": "user", **_UNLIMITED, **({"issuer_account": tokens.LOBBY} if name == "lobby" else {})}
        return self._owners[name].mint(self.master.nkey, claims, iat=max(issued, int(time.time())))

    def minion_token(self, nkey: str, issued: int) -> str:
        claims = {"type": "user", "issuer_account": self.ids["fleet"]}
        return self._minion_signer.mint(nkey, claims, iat=issued, exp=issued + TOKEN_LIFE_S)


def _confined(signer: Signer, payload: int) -> dict[str, object]:
    """Whoever holds a token signed by `signer` gets the two subjects that carry its own key, and no others."""
    own = {"pub": {"allow": ["up.{{subject()}}.*"]}, "sub": {"allow": ["to.{{subject()}}.*"]}}
    template = {**own, "subs": 8, "data": -1, "payload": payload}
    return {"kind": "user_scope", "key": signer.nkey, "role": "minion", "template": template}
