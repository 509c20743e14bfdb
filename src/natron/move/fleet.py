"""Ask natron's master and its minions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from natron.config.master import MasterOptions
from natron.fleet import client
from natron.move.report import Report
from natron.move.salt import Answers
from natron.remote import portable
from natron.util.data import Data

_AT_ONCE = 50


class Fleet:
    def __init__(self, options: MasterOptions, timeout: float) -> None:
        self.options, self.master, self._timeout = options, client.connect(options), timeout

    def connected(self, hosts: Sequence[str]) -> list[str]:
        listed = ",".join(hosts)
        return self.master.ask("resolve", target=listed, kind="list", subset=len(hosts)) if hosts else []

    def reachable(self, hosts: Sequence[str], report: Report) -> tuple[list[str], list[str]]:
        """Return the hosts that are on standby and those that are switched, and report the rest."""
        accepted, connected = self.master.ask("keys")["accepted"], set(self.connected(hosts))
        for name in (name for name in hosts if name not in connected):
            report.fail(name, "natron's minion is not connected" if name in accepted else "it is not enrolled")
        standby = set(self.master.ask("on_standby"))
        return sorted(connected & standby), sorted(connected - standby)

    def call(self, hosts: Sequence[str], function: str, *, may_fail: bool = False, **keywords: Data) -> Answers:
        """With `may_fail`, a return counts whatever its status."""
        if not hosts:
            return Answers({}, {})
        extras = {"user": client.user_name(), "tgt": ",".join(hosts), "tgt_type": "list"}
        jid = self.master.ask("submit", minions=list(hosts), calls=portable([[function, [], keywords]]), extras=extras)
        answers = Answers({}, {})
        for name, event in client.endings(client.events(self.master, jid, list(hosts), timeout=self._timeout)).items():
            if "return" not in event:
                answers.problems[name] = f"natron's minion has not returned: {event['missing']}"
            elif event.get("retcode") and not may_fail:
                answers.problems[name] = message(event["return"])
            else:
                answers.values[name] = event["return"]
        return answers

    def call_each(self, function: str, keywords: Mapping[str, Mapping[str, Data]]) -> Answers:
        """Give each host arguments of its own."""
        answers = Answers({}, {})
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for one in pool.map(lambda name: self.call([name], function, **keywords[name]), keywords):
                answers.values.update(one.values)
                answers.problems.update(one.problems)
        return answers


def message(value: Data) -> str:
    return ("\n".join(map(str, value)) if isinstance(value, list) else str(value)).strip().removeprefix("error: ")
