"""Text that several states gather for one file."""

from __future__ import annotations

from natron.errors import Error
from natron.host import Host
from natron.plan import Note, Plan
from natron.util.data import Data


def accumulated(host: Host, name: str, *, filename: str, text: Data) -> Plan:
    """Gather text for the `file.managed` template, or the `file.blockreplace`, that runs after this state.

    name: The key under which a template finds the text in `accumulator`.
    filename: The name of the state that uses it, which `require_in` or `watch_in` must name too.
    Example: {name: backends, filename: /etc/pool.conf, text: app1, require_in: [file: /etc/pool.conf]}
    """
    if text is None:
        raise Error("there is no text to gather")
    if not (host.current.low.get("require_in") or host.current.low.get("watch_in")):
        raise Error("no state waits for this text", hint=f"add `require_in: [file: {filename}]`")
    gatherer = host.current.low.get("__id__")
    items = text if isinstance(text, list) else [text]
    host.once(_accumulators).setdefault(filename, []).extend((gatherer, name, item) for item in items)
    yield Note(f"gathered {name} for {filename}")


def gathered(host: Host, filename: str, *, awaited: bool = False) -> dict[str, list[Data]]:
    """awaited: Only what the present state requires or watches, since a file may have several blocks."""
    found: dict[str, list[Data]] = {}
    for gatherer, name, item in host.once(_accumulators).get(filename, ()):
        ours = not awaited or any(
            (low["__id__"], str(low["name"])) == (gatherer, name) for low in host.current.required
        )
        if ours and item not in found.setdefault(name, []):
            found[name].append(item)
    return found


def _accumulators(host: Host) -> dict[str, list[tuple[Data, str, Data]]]:
    """For each file, every text with the ID and the name of the state that gathered it."""
    return {}
