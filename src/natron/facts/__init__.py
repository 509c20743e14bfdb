"""Facts about the machine. Each comes from a collector that runs when it is first needed."""

from __future__ import annotations

import _thread
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from natron.errors import Error
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host import Host

T = TypeVar("T")
Facts = dict[str, Data]

DEADLINE_S = 10.0


class Collector(Generic[T]):
    """A function of the host and of the collectors that it needs. `host.fact(collector)` gives its present value."""

    def __init__(self, read: Callable[..., T], needs: tuple[Collector[Any], ...]) -> None:
        self.read = read
        self.needs = needs
        self.name = f"{read.__module__.rpartition('.')[2]}.{read.__name__}"
        self.source = (read.__doc__ or "").strip()  # shown by `natron facts --explain`

    def __call__(self, host: Host) -> T:
        return self.read(host, *map(host.fact, self.needs))


def collector(*needs: Collector[Any]) -> Callable[[Callable[..., T]], Collector[T]]:
    """Declare a collector. It gets the host, and then the value of each that it needs.

    It can name only collectors that are defined already, so there can be no cycle.
    """
    return lambda read: Collector(read, needs)


def in_time(work: Callable[[], T]) -> T:
    """Return `work()`, or give up on it: a look-up or a read of a dead mount cannot be interrupted."""
    outcome: list[Data] = []
    done = _thread.allocate_lock()

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(attempt, ())
    if not done.acquire(timeout=DEADLINE_S):
        raise Error(f"no answer in {DEADLINE_S:g} seconds")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]  # type: ignore[no-any-return]


def read_text(path: str) -> str:
    """Return a file's text, or nothing where it is absent or closed to us."""
    try:
        with open(path, "rb") as stream:
            return stream.read().decode(errors="replace").strip()
    except OSError:
        return ""


def output(host: Host, *argv: str) -> str:
    """Return what a program prints, or nothing where it is absent or fails."""
    if not host.which(argv[0]):
        return ""
    done = host.run(argv, env={"LC_ALL": "C"}, check=False, timeout=DEADLINE_S, harmless=True)
    return "" if done.retcode else done.stdout.strip()


def default_id(host: Host) -> str:
    """Return the ID of a host that is configured with none: its full name."""
    from natron.facts.names import full_name
    from natron.facts.system import kernel

    short: str = host.fact(kernel)["nodename"]
    try:
        name = in_time(lambda: full_name(short))
    except Error:
        name = short
    options = host.options
    if options.minion_id_lowercase:
        name = name.lower()
    if domain := options.minion_id_remove_domain:
        name = name.partition(".")[0] if domain is True else name.removesuffix(f".{domain}")
    if options.append_domain and not name.endswith((".", f".{options.append_domain}")):
        name = f"{name}.{options.append_domain}"
    return name
