"""Salt's Python clients. All but `Caller` work only in code that runs on the master."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from natron.arguments.command_line import split_arguments
from natron.compat.helpers.exceptions import call_as_salt
from natron.drivers.events import own_master
from natron.functions.saltutil.master import runner, wheel
from natron.host import Host
from natron.util.data import Data

_READERS = ("client_config", "master_config", "minion_config")  # each gives the options that are in use


class Client:
    def __init__(self, host: Host, *options: Data, **more_options: Data) -> None:
        self._host = host

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None: ...

    def destroy(self) -> None: ...


class Caller(Client):
    def cmd(self, function: str, /, *positionals: Data, **keywords: Data) -> Data:
        return call_as_salt(self._host.functions[function], *positionals, **keywords)

    function = cmd


class LocalClient(Client):
    def cmd(self, *positionals: Data, full_return: bool = False, **keywords: Data) -> dict[str, Data]:
        answers = call_as_salt(self._host.functions["saltutil.cmd"], *positionals, **keywords)
        return {name: answer if full_return else answer["ret"] for name, answer in answers.items()}

    def cmd_iter(self, *positionals: Data, **keywords: Data) -> Iterator[dict[str, Data]]:
        return ({name: answer} for name, answer in self.cmd(*positionals, **keywords, full_return=True).items())

    def cmd_batch(self, *positionals: Data, batch: Data = "10%", **keywords: Data) -> Iterator[dict[str, Data]]:
        return ({name: value} for name, value in self.cmd(*positionals, **keywords, batch=batch).items())

    def cmd_subset(self, *positionals: Data, subset: int = 3, **keywords: Data) -> dict[str, Data]:
        return self.cmd(*positionals, **keywords, subset=subset)

    def cmd_async(self, tgt: Data, fun: str, arg: Data = (), tgt_type: str = "glob", kwarg: Data = None) -> Data:
        call = (fun, *split_arguments(arg, kwarg))
        ask = own_master(self._host).ask
        return call_as_salt(ask, "job", target=tgt, kind=tgt_type, call=call, detached=True)["jid"] or 0

    cmd_iter_no_block = cmd_iter


class RunnerClient(Client):
    def cmd(
        self, fun: str, arg: Data = None, kwarg: Data = None, print_event: bool = True, full_return: bool = False
    ) -> Data:
        return call_as_salt(runner, self._host, fun, arg, kwarg, full_return)


class WheelClient(Client):
    def cmd(
        self, fun: str, arg: Data = None, kwarg: Data = None, print_event: bool = True, full_return: bool = False
    ) -> Data:
        reply = call_as_salt(wheel, self._host, fun, *(arg or ()), **(kwarg or {}))
        return reply if full_return else reply["return"]


def modules(host: Host) -> dict[str, dict[str, Data]]:
    local = partial(LocalClient, host)
    return {
        "salt.client": {"LocalClient": local, "get_local_client": local, "Caller": partial(Caller, host)},
        "salt.config": {
            **dict.fromkeys(_READERS, lambda *path, **keywords: dict(host.options)),
            "DEFAULT_HASH_TYPE": "sha256",
        },
        "salt.runner": {"RunnerClient": partial(RunnerClient, host)},
        "salt.wheel": dict.fromkeys(("WheelClient", "Wheel"), partial(WheelClient, host)),
    }
