"""Who must have a rollout approved, who may approve it, and what the approver is shown."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from natron.errors import Error
from natron.fleet.access.user import caller
from natron.fleet.master.rollouts.record import Rollout
from natron.fleet.master.storage.history import History, chain
from natron.fleet.rules import Rule
from natron.util.data import Data

APPROVE = "rollout.approve"
# With these a caller runs code or writes files of their own as the master, and so could do all that root can.
_OWN_CODE = ("salt.cmd", "salt.execute", "http.query", "state.orchestrate_single", "state.orchestrate_high")


@dataclass(frozen=True)  # a NamedTuple would be a group of arguments, which a caller could fill
class Actor:
    """The person behind a runner's call, however many orchestrations lie between."""

    person: str
    needs_approval: bool
    in_person: bool  # and not through an orchestration, a reaction, a schedule or a minion

    def as_extras(self) -> dict[str, Data]:
        """Return what a tree runner's job keeps of it, for the calls that it makes in turn."""
        return {"person": self.person, "needs_approval": self.needs_approval}

    def refuse_if_supervised(self, deed: str) -> None:
        if self.needs_approval:
            hint = "ask someone else, or propose a rollout, with --to for an earlier release"
            raise Error(f"{self.person} needs approval for rollouts, and so may not {deed}", hint=hint)


async def actor_of(history: History, function: str, extras: Mapping[str, Data]) -> Actor:
    if jid := extras.get("orchestration_jid"):
        begun = (await history.require_job(jid)).job.extras
        return Actor(str(begun.get("person", begun["user"])), bool(begun.get("needs_approval")), in_person=False)
    user = caller.get()
    is_automatic = caller.get(None) is None or "peer" in extras or bool(chain.get())
    actor = Actor(user.person, any(rule.needs_approval for rules in user.grants for rule in rules), not is_automatic)
    if function in _OWN_CODE:
        actor.refuse_if_supervised(f"run {function}")
    return actor


def require_approver(actor: Actor, rollout: Rollout) -> None:
    if not actor.in_person:
        raise Error("only a person can approve a rollout, on the command line or in the dashboard")
    if rollout.proposal and _account(actor.person) == _account(rollout.proposal.person):
        raise Error(f"{actor.person} has proposed this rollout, and nobody approves their own")
    own_rules = caller.get().grants[0]  # and not a token's scope, which the user has chosen
    if actor.needs_approval and not any(_names_approving(rule) for rule in own_rules):
        raise Error(f"{actor.person} needs approval, and so approves only if a rule names {APPROVE} in full")


def _names_approving(rule: Rule) -> bool:
    return "runner" in rule.families and bool(rule.function.fullmatch(APPROVE)) and "approve" in rule.function.pattern


def _account(person: str) -> str:
    r"""A directory takes ann, ann@corp.example and CORP\ann for one."""
    return person.rpartition("\\")[2].partition("@")[0].strip()
