"""Whatever our parsers are fed, they return a value or raise our own Error.

Input is strung from the words of each language and from words that hurt. Each `example` once got past a parser.
`--hypothesis-profile=thorough` searches for much longer.
"""

import io
import resource
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from natron import match
from natron.arguments.command_line import parse_words
from natron.errors import Error
from natron.ssh import frames
from natron.ssh.rosters.ansible import connection, sources
from natron.tree import checksums
from natron.util.data import traverse

HUGE = "9" * 5000  # more digits than Python converts
HURTFUL = [
    HUGE,
    "9" * 20,
    "(" * 2000,
    "[" * 2000,
    "\0",
    "\udc80",
    "\xa0",
    "²",
    "٣",
    "\n",
    " ",
    "'",
    '"',
    "\\",
    "-1",
    "0",
]
SUBJECT = match.Subject(
    "web1",
    {"os": "Debian", "roles": ["a", {"b": 1}], "ipv4": ["10.0.0.1", "not an address"], "ipv6": None},
    {"db": {1: {"port": 5432}, "hosts": []}},
    {"web": "web* or N@db", "db": ["db1", 2], "odd": None},
)
LAUGHS = "a0: &a0 [x, x]\n    " + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n    " for n in range(60))

with_a_box = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def strung(words):
    return st.lists(st.sampled_from(words.split("|")) | st.sampled_from(HURTFUL), max_size=12).map("".join)


@pytest.fixture(autouse=True)
def _caps():
    def overdue(*_):
        pytest.fail("the parser does not end")

    limits, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGVTALRM, overdue)
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (held + (1 << 30), limits[1]))
    signal.setitimer(signal.ITIMER_VIRTUAL, max(30, settings().max_examples / 20))
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, handler)
    resource.setrlimit(resource.RLIMIT_DATA, limits)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(
    st.sampled_from(match.KINDS),
    strung(
        "G@|P@|I@|E@|S@|L@|N@|R@| and | or |not |( | )|web|odd|os:|roles:|db:|*|:|,|a{|}|[|]|-|10.0.0.0/|8|::1|(?i)"
    ),
)
@example("pcre", "a{" + "9" * 20 + "}")
@example("pcre", "(" * 2000)
@example("grain", f"roles:{HUGE}:x")
@example("pillar", f"db:{HUGE}:x")
@example("ipcidr", "192.168.0.0/16")
@example("ipcidr", "::1")
@example("range", f"web[{HUGE}]")
def test_targets(kind, target):
    with suppress(match.BadTarget):
        assert match.matches(target, kind, SUBJECT) in (True, False)


@given(st.lists(strung("a=|=|[|]|{|}|: |, |!!int |!!float |!!binary |!!omap |&a |*a|<<|? |0x|.|e|:|_|#|1"), max_size=3))
def test_arguments(words):
    positionals, keywords = parse_words(words)
    assert bool(positionals or keywords) == bool(words)


@given(strung("db|hosts|port|:|1|.|-"))
@example(f"db:{HUGE}")
def test_keys_into_data(key):
    assert traverse(SUBJECT.pillar, key) in (None, 5432, [], {"port": 5432}, SUBJECT.pillar["db"])


@given(strung(f"{'a' * 32}|{'B' * 64}|SHA256 (|)| = |  |*|./|app.tgz|md5|:|#|\r\n|12 "))
def test_checksum_files(text):
    if found := checksums.choose(text, ["app.tgz"], "./other"):
        assert found.digest in text.lower()
    with suppress(Error):
        assert checksums.Checksum.parse(text).digest in text.lower()


def read_inventory(box, name, text):
    with suppress(Error):
        inventory = sources.load(box.host(), [box.write(name, text.encode(errors="surrogateescape"))])
        assert inventory.members()["all"] == list(inventory.hosts)
        for host in inventory.hosts:
            assert isinstance(connection.settings(host, inventory.variables(host)), dict)


@with_a_box
@given(
    strung(
        "\n[web]\n|\n[web:vars]\n|\n[all:children]\n|\n[web:children]\n|web|all|[|]|:|1|a|#|=|{{|}}|1e999|"
        " ansible_port=| ansible_host=|ansible_group_priority=| ansible_ssh_args=| ansible_timeout="
    )
)
@example(f"web:{HUGE}")
@example("[web]\na\n[web:vars]\nansible_group_priority=1e999")
@example("web" + "[0:199999]" * 2000)
def test_inventories_in_ini(box, text):
    read_inventory(box, "hosts.ini", text)


@with_a_box
@given(
    st.sampled_from(["", "all:\n  hosts:\n    a:\n  vars:\n    ", "all:\n  hosts:\n    a:\n      "]),
    strung(
        "{|}|[|]|, |web: |hosts: |children: |vars: |&a |*a|<<: |? |x|.inf|2020-13-01|!unsafe |!vault |!!bool |!!int |"
        "!!timestamp |!!binary |!!set |ansible_host: |ansible_port: |ansible_connection: |ansible_group_priority: "
    ),
)
@example("all:\n  hosts: a\n  vars:\n    ", LAUGHS + "ansible_connection: *a60")
@example("all:\n  hosts: a\n  vars:\n    ", "ansible_connection: &a [*a]")
@example("", "!!bool x")
@example("", "!!timestamp x")
def test_inventories_in_yaml(box, start, text):
    read_inventory(box, "hosts.yml", start + text)


@given(strung('{"\\u0000":|{"a":|[|]|}|,|1|"a"|"="|"é"|null|1e999|[[|]]'))
def test_messages_over_ssh(text):
    with suppress(Error):
        value = frames.unpack(io.BytesIO(frames.sized(text.encode(errors="surrogateescape"))).read)
        assert frames.unpack(io.BytesIO(frames.pack(value)).read) == value


@given(
    st.integers(0, 3), st.lists(st.tuples(st.integers(0, 200), st.integers(0, 2), st.binary(max_size=5)), max_size=4)
)
def test_messages_in_a_fleet(which, damage):
    pytest.importorskip("msgspec")
    from natron.fleet import wire

    message = [
        wire.Job("1" * 20, [("test.arg", [1], {"a": b"b"})]),
        wire.Return("1" * 20, {"a": [1.5, None]}, 0, ["line"]),
        wire.Request("a" * 32, "pillar", {"saltenv": "base"}, 1.0),
        wire.Application("web1", "key"),
    ][which]
    data = bytearray(wire.encode(message))
    for place, length, inserted in damage:
        data[place % len(data) : place % len(data) + length] = inserted
    with suppress(Error):
        assert isinstance(wire.decode(bytes(data), type(message)), type(message))
