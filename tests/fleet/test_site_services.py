"""A minion that is a CA, the NaCl runners, master tops, pushed files and paused jobs."""

import json
import os

import pytest
from rig import Rig, until

from natron.errors import Error
from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
CA = """
    W/ca.key: {x509.private_key_managed: [algo: ec, passphrase: gardenia]}
    W/ssh-ca: {ssh_pki.private_key_managed: [algo: ed25519]}
    W/ca.crt:
      x509.certificate_managed:
        - {signing_private_key: W/ca.key}
        - {signing_private_key_passphrase: gardenia}
        - {CN: ca}
        - {basicConstraints: "CA:true"}
"""
POLICIES = """
    x509_signing_policies:
      www:
        minions: G@id:web1
        signing_private_key: W/ca.key
        signing_private_key_passphrase: gardenia
        signing_cert: W/ca.crt
        O: Shop
        authorityKeyIdentifier: keyid,issuer:always
        days_valid: 30
    ssh_signing_policies:
      hosts: {minions: 'web*', signing_private_key: W/ssh-ca, cert_type: host, ttl: 1d}
"""
WWW = """
    {% set own = 'W/' ~ grains.id %}
    {{ own }}.key: {x509.private_key_managed: [algo: ec]}
    {{ own }}.crt:
      x509.certificate_managed: [ca_server: ca, signing_policy: www, private_key: {{ own }}.key, CN: www]
    {{ own }}.pub:
      ssh_pki.certificate_managed:
        [ca_server: ca, signing_policy: hosts, private_key: {{ own }}.key, valid_principals: www]
"""
TOPS = """
    def top(opts, grains):
        assert opts["id"] != "db1", "the inventory is away"
        return {"base": [f"role_{grains['id']}"]}
"""


@pytest.fixture(scope="module")
def fleet():
    with Rig() as rig:
        for write, name, text in ((rig.tree, "ca", CA), (rig.tree, "www", WWW), (rig.pillar, "policies", POLICIES)):
            write(f"{name}.sls", text.replace("W/", f"{rig.folder}/"))
        rig.pillar("top.sls", "base: {ca: [policies]}")
        peer = {".*": [r"(x509|ssh_pki)\.sign_remote_certificate"]}
        rig.tree("_tops/cmdb.py", TOPS)
        options = {"file_recv": True, "file_recv_max_size": 1, "master_tops": {"cmdb": {}}}
        yield rig.start("ca", "web1", "db1", peer=peer, peer_run={"ca": [r"match\.compound_matches"]}, **options)


def test_only_those_that_a_policy_names_are_certified(fleet):
    def apply(target, sls):
        return {
            minion: [(each["result"], bool(each["changes"]), each["comment"]) for each in outcomes.values()]
            for minion, outcomes in fleet.master.json("exec", "-t", "120", "-L", target, "state.apply", sls).items()
        }

    assert all(result for result, *_ in apply("ca", "ca")["ca"])
    first = apply("web1,db1", "www")
    assert [each[:2] for each in first["web1"]] == [(True, True)] * 3, first
    assert sorted("not permitted" in comment for *_, comment in first["db1"]) == [False, True, True], first
    assert [each[:2] for each in apply("web1", "www")["web1"]] == [(True, False)] * 3
    web1, folder = fleet.minions["web1"], fleet.folder
    assert web1.json("call", "x509.verify_signature", f"{folder}/web1.crt", f"{folder}/ca.crt")["local"] is True
    policy = json.dumps(web1.json("call", "x509.get_signing_policy", "www", "ca"))
    assert "Shop" in policy
    assert "gardenia" not in policy
    jobs = json.dumps(fleet.master.json("run", "jobs.list_jobs"))
    assert "sign_remote_certificate" in jobs
    assert "PRIVATE KEY" not in jobs


def test_what_the_nacl_runners_take_is_kept_from_the_list_of_jobs(fleet):
    key = f"{fleet.folder}/nacl"
    fleet.master.json("run", "nacl.keygen", f"sk_file={key}")
    closed = fleet.master.json("run", "nacl.enc", "hyacinth", f"pk_file={key}.pub")
    assert fleet.master.json("run", "nacl.dec", f"data={closed}", f"sk_file={key}") == "hyacinth"
    assert "hyacinth" not in json.dumps(fleet.master.json("run", "jobs.list_jobs"))


def test_what_is_stored_is_kept_from_others(fleet):
    fleet.master.natron("exec", "web1", "sdb.set", "sdb://absent/key", "snowdrop")
    fleet.master.natron("exec", "web1", "vault.write_secret", "secret/app", "word=snowdrop")
    fleet.master.natron("run", "sdb.set", "sdb://absent/key", "value=snowdrop")
    fleet.master.natron("exec", "web1", "user.add", "ada", "snowdrop")  # as for Windows; here it is refused as a uid
    jobs = json.dumps(fleet.master.json("run", "jobs.list_jobs"))
    assert ["snowdrop" in jobs, "sdb://absent/key" in jobs, "secret/app" in jobs] == [False, True, True]


def test_a_peer_call_that_matches_nobody_says_so(fleet):
    done = fleet.minions["web1"].natron("call", "publish.publish", "nobody", "x509.sign_remote_certificate")
    assert "no minion matches nobody" in done.stderr


def test_master_tops(fleet):
    fleet.tree("role_web1.sls", "mine: test.nop")
    returns = fleet.master.json("exec", "-t", "120", "-L", "web1,db1", "state.apply")
    assert list(returns["web1"]) == ["test_|-mine_|-mine_|-nop"]
    assert "master_tops has failed" in returns["db1"][0]
    assert "the inventory is away" in fleet.master.log()


def test_pushed_files_stay_in_their_minions_folder(fleet):
    web1, kept = fleet.minions["web1"], fleet.master.folder / "home/cache/master/minions/web1/files"
    (folder := fleet.folder / "out").mkdir()
    for name, size in {"large.bin": 700_000, "empty.bin": 0, "huge": 2 << 20}.items():
        (folder / name).write_bytes(os.urandom(size))
    (folder / "link.bin").symlink_to("huge")
    assert web1.json("call", "cp.push_dir", str(folder), "*.bin", "/saved")["local"] is True
    assert sorted(path.name for path in (kept / "saved").iterdir()) == ["empty.bin", "large.bin"]
    assert (kept / "saved/large.bin").read_bytes() == (folder / "large.bin").read_bytes()
    assert (kept / "saved/large.bin").stat().st_mode & 0o777 == 0o600
    assert "file_recv_max_size" in web1.natron("call", "cp.push", f"{folder}/huge", "remove_source=True").stderr
    assert (folder / "huge").exists()
    daemon, fields = Client(str(web1.state), "minion"), {"size": 0, "name": "a" * 32, "digest": "a" * 64}
    for path in (["..", "db1"], ["a/b"], ["a\0"], ["a" * 256], []):
        with pytest.raises(Error, match="path"):
            daemon.ask("push", path=path, **fields)
    with pytest.raises(Error, match="whole"):
        daemon.ask("push", path=["a"], **fields)
    assert [path.name for path in kept.iterdir()] == ["saved"]


def test_a_job_is_paused_and_resumed(fleet):
    began, gate, first, last = (fleet.folder / name for name in ("began", "gate", "first", "last"))
    command = f"touch {began}; until [ -e {gate} ]; do sleep 0.1; done; touch {first}"
    fleet.tree("slow.sls", f"a: {{cmd.run: [name: '{command}']}}\nb: {{file.touch: [name: {last}]}}")
    fleet.master.natron("exec", "--async", "web1", "state.apply", "slow")
    until(began.exists)
    web1 = fleet.minions["web1"]
    job = max(web1.json("call", "saltutil.running")["local"], key=lambda each: each["jid"])
    web1.json("call", "state.pause", job["jid"], "b")
    gate.touch()
    until(first.exists)
    assert web1.json("call", "state.get_pauses")["local"] == {job["jid"]: {"b": {}}}
    assert not last.exists()
    web1.json("call", "state.resume", job["jid"], "b")
    until(last.exists)
