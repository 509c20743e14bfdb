"""One or more tests for each row of docs/security.md that concerns the fleet."""

import asyncio
import json
import os
import random
import socket
import ssl
import threading
import time
from contextlib import asynccontextmanager, suppress
from functools import wraps

import pytest
from rig import contents_below, free_port, until

from natron.errors import Error
from natron.fleet import tokens, wire
from natron.fleet.bus import Connection, Down, Refused, trust
from natron.fleet.keys import Forged, Keypair, PublicKey
from natron.fleet.master import control
from natron.fleet.master.api import pages
from natron.fleet.master.identity import Identity
from natron.fleet.master.minions import requests
from natron.fleet.master.nats.accounts import TOKEN_LIFE_S, Accounts
from natron.fleet.minion.uplink import Uplink, UplinkHandler
from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
ODD_TEXT = ["../../etc/passwd", "/etc/passwd", "a\0b", "x" * 5000, "..", "", "base/../..", "$(touch ran)", "-rf", "a.>"]

OF_OPERATORS = [*(each.__name__ for each in control.HANDLERS), *pages.REQUESTS, "run", "wheel", "backup", "events"]
OF_OPERATORS += [
    "errand",
    "errand_done",
    "fire",
    "position",
    "watch_rollout",
    "add_token",
    "token_holder",
    "drop_token",
]


class Keeper(UplinkHandler):
    def __init__(self):
        self.jobs = asyncio.Queue()

    async def take_job(self, job):
        self.jobs.put_nowait(job)


@asynccontextmanager
async def enrolled(fleet, minion_id, resident=None):
    """A minion of the test's own, which may say what it likes."""
    uplink = Uplink({"id": minion_id, "master": f"127.0.0.1:{fleet.port}"}, None, resident, Keypair())
    keeping = asyncio.create_task(uplink.keep())
    await asyncio.wait_for(uplink.up.wait(), 60)
    try:
        yield uplink
    finally:
        keeping.cancel()


def asynchronous(test):
    return wraps(test)(lambda *args, **kwargs: asyncio.run(test(*args, **kwargs)))


def nkey_of(keys):
    return tokens.nkey(tokens.USER, keys.public.signing)


async def heard(connection, subject):
    queue = asyncio.Queue()
    await connection.listen(subject, lambda subject, data, headers: queue.put(data))
    await connection.flush()
    return queue


@pytest.fixture(scope="module", autouse=True)
def site(fleet):
    fleet.pillar("top.sls", "base: {db1: [db], 'broken*': [broken]}")
    fleet.pillar("db.sls", "password: swordfish")
    fleet.pillar("broken.sls", "other_secret: tuna-of-another-host: {{ oops }}")


@asynchronous
async def test_no_string_of_a_minion_becomes_a_path(fleet):
    fleet.tree("inside", "served")
    (fleet.folder / "outside").write_text("not for minions")
    (fleet.folder / "file_roots/escape").symlink_to(fleet.folder / "outside")
    os.mkfifo(fleet.folder / "file_roots/fifo")
    async with enrolled(fleet, "paths") as minion:
        files = (await minion.ask("sync", {}))["tree"]["environments"]["base"]["files"]
        assert list(files) == ["inside"]
        assert await minion.ask("files", {"digests": [files["inside"][0]]}) == [b"served"]
        for text in ODD_TEXT:
            wishes = [{"pillar": {"grains": {}, key: text}} for key in ("saltenv", "pillarenv")]
            attempts = [("sync", fields) for fields in (*wishes, {"tree": text})] + [("files", {"digests": [text]})]
            for kind, fields in [*attempts, *((kind, {"name": text, "index": 0}) for kind in ("upload", "download"))]:
                with pytest.raises(Error, match="malformed"):
                    await minion.ask(kind, fields)
            with pytest.raises(Error, match="malformed"):
                wire.decode(wire.encode({"id": text, "key": ""}), wire.Application)
            with pytest.raises(Error, match="malformed"):
                wire.decode(wire.encode({"jid": text, "value": 1, "retcode": 0}), wire.Return)
    assert "leads out of the tree" in fleet.master.log()


def test_a_name_reaches_a_program_as_one_operand(fleet, tmp_path):
    name = f"x; touch {tmp_path}/ran"
    fleet.master.natron("exec", "web1", "service.status,user.delete,pkg.remove", name, ",", name, ",", name)
    assert list(tmp_path.iterdir()) == []
    assert fleet.master.json("exec", "web1", "test.echo", name) == {"web1": name}


@pytest.mark.parametrize("flaw", ["plain text", "TLS 1.2", "another CA"])
@asynchronous
async def test_a_client_gives_its_credentials_to_no_lesser_server(tmp_path, flaw):
    for name in ("ours", "theirs"):
        (tmp_path / name).mkdir()
    ours, theirs = Identity(str(tmp_path / "ours")), Identity(str(tmp_path / "theirs"))
    (tmp_path / "pem").write_bytes(b"".join((theirs if flaw == "another CA" else ours).certify()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "pem")
    context.maximum_version = ssl.TLSVersion.TLSv1_2 if flaw == "TLS 1.2" else ssl.TLSVersion.TLSv1_3
    received = []

    def serve(listener):
        with listener.accept()[0] as peer, suppress(OSError):
            info = {"auth_required": True, "nonce": "n", "tls_required": flaw != "plain text"}
            peer.sendall(f"INFO {json.dumps(info)}\r\n".encode())
            received.append((peer if flaw == "plain text" else context.wrap_socket(peer, server_side=True)).recv(4096))

    with socket.create_server(("127.0.0.1", port := free_port())) as listener:
        (server := threading.Thread(target=serve, args=[listener])).start()
        with pytest.raises(Down):
            await Connection.open([f"127.0.0.1:{port}"], trust(ours.authority), "token", Keypair().signer)
        await asyncio.to_thread(server.join)
    assert not any(received)


@asynchronous
async def test_a_job_that_is_altered_expired_misaddressed_or_repeated(fleet, tmp_path):
    identity = Identity(str(fleet.master.state))
    broker = await fleet.connect()
    keys = {name: Keypair.at(str(fleet.minions[name].state / "minion")) for name in ("web1", "web2")}
    subject = f"to.{nkey_of(keys['web1'])}.job"

    async def send(number, label, *, start_by=None, signer=identity.keys, sealed_for="web1", flip=False):
        calls = [("cmd.run", [f"echo {label} >>{tmp_path}/log"], {})]
        job = wire.Job(f"{number:020}", calls, start_by or time.time() + 60, {"custom": [], "options": {}})
        order = wire.Order(body := wire.encode(job), signer.sign("job", body))
        data = identity.keys.channel(keys[sealed_for].public).down.close(subject, await wire.pack(order, None))
        await broker.publish(subject, data[:-1] + bytes([data[-1] ^ flip]))
        await broker.flush()

    await send(1, "altered", flip=True)
    await send(2, "expired", start_by=time.time() - 5)
    await send(3, "misaddressed", sealed_for="web2")
    await send(4, "forged", signer=Keypair())
    for _ in range(3):
        await send(5, "genuine")
        until((tmp_path / "log").exists)
    await send(6, "last")
    until(lambda: "last" in (tmp_path / "log").read_text())
    assert sorted((tmp_path / "log").read_text().split()) == ["genuine", "last"]


@pytest.mark.parametrize("state", ["pending", "rejected", "deleted"])
@asynchronous
async def test_no_handler_answers_a_key_that_is_not_accepted(rig, state):
    """Even where the broker lets it in, as one behind a leaf node or a dishonest one would."""
    rig.start("healthy")
    identity, master = Identity(str(rig.master.state)), Client(str(rig.master.state), "master")
    master.ask("preseed", minion_id="suspect", key=str((keys := Keypair()).public))
    token = Accounts(identity).minion_token(nkey := nkey_of(keys), int(time.time()) + 3600)
    broker = await Connection.open([f"127.0.0.1:{rig.port}"], trust(identity.authority), token, keys.signer)
    replies, seal = await heard(broker, f"to.{nkey}.*"), keys.channel(identity.keys.public).up

    async def ask_all(kinds):
        for kind in kinds:
            packed = await wire.pack(wire.Request(wire.new_token(), kind, {}, time.time()), None)
            await broker.publish(f"up.{nkey}.request", seal.close(f"up.{nkey}.request", packed))
        await broker.flush()

    await ask_all(OF_OPERATORS)  # an accepted minion is no operator
    for _ in OF_OPERATORS:
        reply = keys.channel(identity.keys.public).down.open(
            f"to.{nkey}.reply", await asyncio.wait_for(replies.get(), 30)
        )
        assert b"does not know the request" in reply
    shown = {"accepted": {"suspect": str(keys.public)}}
    master.ask("move_keys", shown=shown, state=None if state == "deleted" else state, preserve=False)
    await ask_all(requests.SCHEMAS)
    assert await asyncio.to_thread(rig.master.json, "exec", "healthy", "pillar.items") == {"healthy": {}}
    await broker.flush()
    assert replies.empty()


@asynchronous
async def test_a_minion_cannot_speak_or_listen_as_another(fleet):
    victim = nkey_of(Keypair.at(str(fleet.minions["db1"].state / "minion")))
    async with enrolled(fleet, "nosy", keeper := Keeper()) as minion:
        reply = await minion.ask("sync", {"pillar": {"grains": {"id": "db1"}}, "id": "db1"})
        assert reply["pillar"]["pillar"] == {}
        with pytest.raises(Error, match="by their pillar"):
            await minion.ask("mine_get", {"target": "I@password:s*", "kind": "compound", "functions": ["x"]})

        with pytest.raises(Error, match="are the master's"):
            await minion.ask("event", {"tag": "salt/key", "data": {"act": "accept"}})

        connection = minion._link[0]
        overheard = [await heard(connection, subject) for subject in (f"to.{victim}.*", "up.>", "live.>", "$JS.>")]
        with pytest.raises(Down):
            await connection.request("$JS.API.STREAM.NAMES", b"", seconds=1)
        done = await asyncio.to_thread(fleet.master.natron, "exec", "--async", "db1", "test.sleep", "1")
        await minion.send("return", wire.Return(jid := done.stdout.split()[-1], "forged", 0))
        assert await asyncio.to_thread(until, lambda: fleet.master.json("run", "jobs.lookup_jid", jid)) == {"db1": True}
        assert all(queue.empty() for queue in (*overheard, keeper.jobs))


@asynchronous
async def test_a_stranger_gets_no_further_than_the_lobby(fleet):
    servers, keys = [f"127.0.0.1:{fleet.port}"], Keypair()
    stored = json.loads((fleet.minions["web1"].state / "master.json").read_text())
    fleet_account = tokens.claims_of(stored["token"])["nats"]["issuer_account"]
    for token in (
        stored["token"],  # without its key
        tokens.LOBBY_SIGNER.mint(nkey_of(keys), {"type": "user", "issuer_account": fleet_account}),
        tokens.LOBBY_SIGNER.mint(
            nkey_of(keys), {"type": "user", "issuer_account": tokens.LOBBY, "pub": {"allow": [">"]}}
        ),
    ):
        with pytest.raises(Refused):
            await Connection.open(servers, trust(None), token, keys.signer)


@asynchronous
async def test_an_expired_token_fails_and_deleting_a_key_closes_its_connection(fleet):
    accounts, servers, keys = Accounts(Identity(str(fleet.master.state))), [f"127.0.0.1:{fleet.port}"], Keypair()
    with pytest.raises(Refused):
        await Connection.open(
            servers, trust(None), accounts.minion_token(nkey_of(keys), int(time.time()) - TOKEN_LIFE_S - 5), keys.signer
        )
    Client(str(fleet.master.state), "master").ask("preseed", minion_id="leaver", key=str(keys.public))
    token = accounts.minion_token(nkey_of(keys), int(time.time()))
    connection = await Connection.open(servers, trust(None), token, keys.signer)
    await asyncio.to_thread(fleet.master.natron, "key", "-yd", "leaver")
    await asyncio.wait_for(connection.lost.wait(), 30)
    with pytest.raises(Refused):
        await Connection.open(servers, trust(None), token, keys.signer)


@asynchronous
async def test_a_grain_is_never_rendered_and_an_old_request_is_not_served(fleet):
    async with enrolled(fleet, "templated") as minion:
        await minion.ask("grains", {"grains": {"motto": "{{ 6 * 7 }} !!python/name:os.system"}})
        minion.now = lambda: time.time() - 3600
        with pytest.raises(Error, match="too old"):
            await minion.ask("grains", {"grains": {}})
    assert (
        fleet.master.json("run", "cache.grains", "templated")["templated"]["motto"]
        == "{{ 6 * 7 }} !!python/name:os.system"
    )


def test_secrets_are_in_no_readable_file_log_or_store(fleet, tmp_path):
    fleet.tree(
        "leak.sls",
        f"leak:\n  cmd.run: [name: 'echo $P | tee {tmp_path}/out; exit 1', env: {{P: {{{{ pillar.password }}}}}}]",
    )
    done = fleet.master.natron("exec", "db1", "state.apply", "leak")
    assert ((tmp_path / "out").read_text(), "swordfish" in done.stdout) == ("swordfish\n", False)
    assert fleet.master.json("exec", "db1", "pillar.get", "password") == {"db1": "swordfish"}
    for daemon in (fleet.master, fleet.minions["db1"]):
        assert "swordfish" not in daemon.log()
        assert [folder.stat().st_mode & 0o077 for folder in (daemon.folder / "home").iterdir()] == [0, 0]
    assert [path for path, data in contents_below(fleet.master.state).items() if b"swordfish" in data] == []
    assert (fleet.master.state / "secrets.json").stat().st_mode & 0o077 == 0
    assert (fleet.minions["db1"].state / "minion.key").stat().st_mode & 0o077 == 0


def test_secrets_are_not_in_the_names_of_states_or_in_the_history(fleet):
    fleet.tree("named.sls", "{% for key in ('password', 'token') %}\necho {{ pillar[key] }}: cmd.run\n{% endfor %}")
    done = fleet.master.natron("exec", "--show-jid", "db1", "state.apply", "named", "pillar={token: marlin}")
    assert "Succeeded: 2" in done.stdout
    kept = fleet.master.natron("run", "jobs.list_job", done.stdout.split()[1]).stdout
    assert "<hidden>" in kept
    assert [secret for secret in ("swordfish", "marlin") if secret in done.stdout + kept] == []


def test_another_user_cannot_reach_the_master_and_a_readable_key_is_refused(fleet, tmp_path):
    pid = os.fork()
    if not pid:
        os.setuid(65534)
        try:
            Client(str(fleet.master.state), "master").ask("keys")
        except Error as error:
            os._exit(7 if "only root" in error.message else 1)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    Keypair.at(str(tmp_path / "minion"))
    (tmp_path / "minion.key").chmod(0o644)
    with pytest.raises(Error, match="other users can read"):
        Keypair.at(str(tmp_path / "minion"))


@asynchronous
async def test_a_job_reaches_its_resolved_targets_and_no_others(fleet):
    names, choose = ["t1", "t2", "t3"], random.Random(5)
    async with (
        enrolled(fleet, "t1", k1 := Keeper()),
        enrolled(fleet, "t2", k2 := Keeper()),
        enrolled(fleet, "t3", k3 := Keeper()),
    ):
        master, expected = Client(str(fleet.master.state), "master"), {name: set() for name in names}
        for chosen in [*(choose.sample(names, choose.randrange(3)) for _ in range(20)), names]:
            jid = master.ask("submit", minions=chosen, calls=[["test.ping", [], {}]])
            master.ask("deliver", jid=jid, minions=names, attended=False, timeout=1)
            for name in chosen:
                expected[name].add(jid)
        for name, keeper in zip(names, (k1, k2, k3)):
            got = set()
            while not got >= expected[name]:  # the last job is for all, so any stray one has come before it
                got.add((await asyncio.wait_for(keeper.jobs.get(), 60)).jid)
            assert got == expected[name]


@asynchronous
async def test_bad_frames_stop_nothing(fleet):
    def memory():
        with open(f"/proc/{fleet.master.process.pid}/statm") as figures:
            return int(figures.read().split()[1]) * 4096

    noise = random.Random(7)
    async with enrolled(fleet, "noisy") as minion:
        connection, channel, _ = minion._link
        whole = await wire.pack(wire.Request(wire.new_token(), "grains", {"grains": {"a": 1}}, time.time()), None)
        bodies = [
            b"s" + b"\x91" * 100_000,
            b"l" + wire.encode({"name": "0" * 32, "count": 1 << 30, "digest": "0" * 64}),
        ]

        async def flood():
            for number in range(1500):
                subject = f"up.{minion._nkey}.{noise.choice(['request', 'return', 'note', 'other'])}"
                body = noise.choice(
                    [whole[: noise.randrange(len(whole))], noise.randbytes(noise.randrange(9000)), *bodies]
                )
                await connection.publish(subject, channel.up.close(subject, body) if number % 2 else body)
                if number % 50 == 0:
                    await minion.ask("hello", {})

        await flood()
        before = memory()
        await flood()
        with pytest.raises(Down):
            await connection.publish(f"up.{minion._nkey}.request", b"x" * (2 << 20))
        with socket.create_connection(("127.0.0.1", fleet.port)) as slow:
            slow.sendall(b"\x16\x03")
            assert await asyncio.to_thread(fleet.master.json, "exec", "web1", "test.ping") == {"web1": True}
    assert memory() < before + (8 << 20)
    assert "Traceback" not in fleet.master.log()


def test_a_broken_pillar_runs_nothing_and_shows_the_minion_no_text(fleet, tmp_path):
    minion = fleet.add_minion("broken1").start()
    until(lambda: "broken1" in fleet.master.json("run", "manage.up"))
    done = fleet.master.natron("exec", "broken1", "state.single", "file.managed", f"{tmp_path}/made")
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "broken.sls:1" in done.stdout
    assert "tuna" not in done.stdout + minion.log()
    assert "oops" in fleet.master.natron("run", "pillar.show_pillar", "broken1").stderr
    assert fleet.master.natron("exec", "-C", "not I@password:*", "test.ping").returncode == 1


def test_a_sealed_message_opens_only_on_its_subject_and_in_its_direction():
    master, minion = Keypair(), Keypair()
    sealed = minion.channel(master.public).up.close("up.a.return", b"data")
    channel = master.channel(PublicKey.read(str(minion.public)))
    assert channel.up.open("up.a.return", sealed) == b"data"
    for seal, subject in ((channel.up, "up.b.return"), (channel.down, "up.a.return")):
        with pytest.raises(Forged):
            seal.open(subject, sealed)


def test_a_later_release_may_add_fields():
    later = wire.encode({"jid": "1" * 20, "calls": [], "protocol": 2, "priority": "high"})
    assert wire.decode(later, wire.Job).protocol == 2
    assert wire.decode(wire.encode({"jid": "1" * 20, "calls": []}), wire.Job).returners == []


@asynchronous
async def test_a_minions_patterns_and_grains_spoil_nothing_for_others(fleet):
    async with enrolled(fleet, "sloppy") as sloppy, enrolled(fleet, "tidy") as tidy:
        await sloppy.ask("grains", {"grains": {"ipv4": ["no address"], "ipv6": 6, "long": "a" * 100}})
        with pytest.raises(Error, match="too long"):
            await sloppy.ask("mine_get", {"target": "long:(a+)+b", "kind": "grain_pcre", "functions": []})
        for minion, readers in ((sloppy, {"target": "( web*", "kind": "compound"}), (tidy, None)):
            await minion.ask("mine", {"entries": {"port": {"value": 80, "readers": readers}}})
        assert await tidy.ask("mine_get", {"target": "*", "kind": "glob", "functions": ["port"]}) == {
            "port": {"tidy": 80}
        }
    assert "db1" in fleet.master.json("exec", "--preview-target", "-C", "S@127.0.0.0/8 or S@::1")


@asynchronous
async def test_a_dead_node_is_tried_once_and_then_the_next(monkeypatch):
    tried = []

    async def refuse(host, port, **options):
        tried.append(port)
        raise ConnectionRefusedError("nobody is there")

    monkeypatch.setattr(asyncio, "open_connection", refuse)
    with pytest.raises(Down, match="nobody is there"):
        await asyncio.wait_for(Connection.open(["127.0.0.1:1", "127.0.0.1:2"], trust(None), "", Keypair().signer), 30)
    assert sorted(tried) == [1, 2]
