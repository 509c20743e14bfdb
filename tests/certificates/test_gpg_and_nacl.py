"""GnuPG keyrings and messages with the real gpg, and NaCl boxes."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from natron.errors import Error

pytestmark = pytest.mark.bed("with-packages", "openssl", "openssh-client", "gnupg", "--")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Return the folder of Ann's, Bob's and an expired key, and their fingerprints."""
    home = tmp_path_factory.mktemp("gpg")
    home.chmod(0o700)

    def gpg(*words):
        command = ["gpg", "--homedir", home, "--batch", "--passphrase=", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    gpg("--quick-gen-key", "ann@example.com", "future-default", "default", "never")
    gpg("--quick-gen-key", "bob@example.com", "ed25519", "sign", "never")
    gpg("--faked-system-time=20200101T000000", "--quick-gen-key", "old@example.com", "ed25519", "sign", "1d")
    gpg("--armor", "--output", home / "all.asc", "--export")
    lines = gpg("--with-colons", "--list-keys").splitlines()
    return home, *(line.split(":")[9] for above, line in zip(lines, lines[1:]) if above.startswith("pub"))


def test_states(box, made):
    home, ann, bob, old = made
    source = f"source=[salt://absent,{home}/all.asc] skip_keyserver=True gnupghome=$W/h"
    box.check(f"""
        converges gpg.present name='"{ann}"' {source} trust=fully => {{'{ann}': {{added: true, trust: fully}}}}
        gpg.list_keys gnupghome=$W/h => [{{fingerprint: '{ann}', ownerTrust: Fully Trusted, ...}}]
        converges gpg.present name='"{ann}"' {source} trust=unknown
        state gpg.present name='"{old}"' {source} => ~ expired on 2020
        state gpg.present name=ann {source} => ~ not a key's ID
        converges gpg.absent name='"{ann[-16:]}"' gnupghome=$W/h => {{deleted: ['{ann[-16:]}']}}
        history.undo confirm=True
        gpg.get_key '"{ann}"' gnupghome=$W/h => {{uids: [ann@example.com], ...}}
        converges gpg.present name=both keys='["{ann}", "{bob}"]' {source} keyring=$W/ring.gpg
        converges gpg.absent name=both keys='["{ann}", "{bob}"]' gnupghome=$W/h keyring=$W/ring.gpg keyring_absent_if_empty=True
        $ test ! -e ring.gpg; stat -c %a h => 700
        state gpg.absent name='"{ann}"' gnupghome={home} => {{result: false, ...}}
    """)  # noqa: E501


def test_the_first_keys_are_undone_with_their_folder(box, made):
    home, ann, bob, _ = made
    text, ring = (home / "all.asc").read_text(), box.path("h")
    assert box.state("gpg.present", name="both", keys=[ann, bob], text=text, trust="fully", gnupghome=ring)["result"]
    box.check("""
        history.undo confirm=True
        $ test ! -e h
    """)


def test_a_users_keyring_is_theirs(box, made):
    home, ann, *_ = made
    subprocess.run(["useradd", "--create-home", "keeper"], check=True)
    assert box.converges("gpg.present", name=ann, user="keeper", text=(home / "all.asc").read_text())
    box.check("$ find ~keeper/.gnupg ! -user keeper | wc -l => 0")


def test_a_keyserver(box, made):
    home, ann, *_ = made

    class Keyserver(BaseHTTPRequestHandler):
        def do_GET(self):
            index = f"info:1:1\npub:{ann}:22:255:1600000000::\nuid:ann%40example.com:::\n".encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(index if "op=index" in self.path else (home / "all.asc").read_bytes())

    with HTTPServer(("127.0.0.1", 0), Keyserver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        there = f"keyserver=hkp://127.0.0.1:{server.server_port} gnupghome=$W/h"
        box.check(f"""
            state gpg.present name='"{ann}"' {there}2 => {{result: true, ...}}
            history.undo confirm=True
            $ test ! -e h2
            converges gpg.present name='"{ann}"' {there}
            gpg.list_keys gnupghome=$W/h => [{{fingerprint: '{ann}', ...}}]
            gpg.receive_keys keys='"{ann}"' {there} => {{res: true, message: [~ already exists]}}
            gpg.receive_keys keys={"A" * 16} {there} => {{res: false, ...}}
            gpg.search_keys ann {there} => [{{uids: [ann@example.com], ...}}]
        """)
        server.shutdown()


def test_messages(box, made):
    home, ann, bob, _ = made
    ours, theirs = f"gnupghome={home}", "gnupghome=$W/h"
    box.pillar("gpg_passphrase: tulip")
    box.check(f"""
        gpg.read_key {home}/all.asc keyid='"{bob[-16:]}"' => [{{uids: [bob@example.com], ...}}]
        gpg.import_key filename={home}/all.asc select=ann@example.com {theirs} => {{fingerprints: ['{ann}'], ...}}
        gpg.import_key text=nonsense {theirs} => {{res: false, ...}}
        gpg.encrypt text=orchid recipients=ann@example.com {theirs} => {{res: false, ...}}
        gpg.trust_key '"{ann}"' trust_level=ultimately {theirs} => {{res: true, ...}}
        gpg.encrypt text=orchid recipients=ann@example.com output=$W/closed {theirs} => {{res: true, ...}}
        gpg.decrypt filename=$W/closed {theirs} bare=True => false
        gpg.decrypt filename=$W/closed output=$W/open {ours} => {{res: true, ...}}
        $ stat -c %a open; cat open => 600 orchid
        gpg.sign text=orchid keyid=ann@example.com output=$W/signed {ours}
        gpg.verify filename=$W/signed {theirs} => {{res: true, username: ann@example.com, trust_level: Ultimate, ...}}
        gpg.verify filename=$W/signed signed_by_any='["{ann}", "{bob}"]' {theirs} => {{res: true, ...}}
        gpg.verify filename=$W/signed signed_by_all='["{ann}", "{bob}"]' {theirs} => {{res: false, ...}}
        $ sed -i s/orchid/thistle/ signed; gpg --homedir {home} --batch -u ann@example.com --detach-sign open
        gpg.verify filename=$W/signed signed_by_any='"{ann}"' {theirs} => {{res: false, ...}}
        gpg.verify filename=$W/open signature=$W/open.sig {theirs} => {{res: true, ...}}
        gpg.verify text=other signature=$W/open.sig {theirs} => {{res: false, ...}}
        gpg.export_key ann@example.com secret=True output=$W/secret {ours}
        $ stat -c %a secret => 600
        gpg.get_secret_key '"{ann}"' {theirs} => false
        gpg.delete_key '"{ann}"' {ours} => {{res: false, ...}}
        gpg.delete_key '"{ann}"' {theirs} => {{res: true, ...}}
        $ echo s2k-count 65536 > h/gpg-agent.conf; gpgconf --homedir h --reload gpg-agent
        gpg.create_key key_length=2048 name_email=c@example.com use_passphrase=True {theirs} => {{res: true, ...}}
        gpg.list_secret_keys {theirs} => [{{keyLength: '2048', trust: Ultimately Trusted, ...}}]
        gpg.sign text=orchid {theirs} => ! cannot sign
        gpg.sign text=orchid use_passphrase=True {theirs} => ~ \\n\\norchid\\n-----BEGIN PGP SIGNATURE
    """)


def test_nacl(box):
    box.options["nacl.config"] = {"sk_file": box.path("k"), "pk_file": box.path("k.pub")}
    box.check("""
        nacl.enc tulip => ! no NaCl key
        nacl.keygen sk_file=$W/pki/master/nacl
        nacl.keygen sk_file=$W/k
        nacl.keygen sk_file=$W/k => ! exists already
        nacl.keygen sk_file=$W/k pk_file=$W/again
        $ cmp k.pub again; printf '\\xff\\x00' > plain
        nacl.enc_file $W/plain out=$W/closed box_type=secretbox
        nacl.dec_file $W/closed => ! cannot decrypt
        nacl.dec_file $W/closed out=$W/open box_type=secretbox
        $ cmp plain open; stat -c %a k open => 600 600
        nacl.dec data=aGk= sk=aGk= => ! not a key of 32 bytes
    """)
    assert box.call("nacl.secretbox_decrypt", box.call("nacl.secretbox_encrypt", "tulip")) == "tulip"
    closed = box.call("nacl.sealedbox_encrypt", "tulip")
    assert box.call("nacl.sealedbox_decrypt", closed) == "tulip"
    box.pillar(f"#!yaml|nacl\nflower: ['NACL[{closed}]', 'a NACL[{closed}] too']")
    assert box.call("pillar.get", "flower") == ["tulip", "a tulip too"]
    assert box.apply("a: {test.nop: [name: {{ pillar.flower[0] }}]}")["a"]["name"] == "<hidden>"
    box.pillar("#!yaml|nacl\nflower: NACL[aGk=]")
    with pytest.raises(Error, match="cannot decrypt"):
        box.call("pillar.get", "flower")
    box.options["__cli"] = "salt-run"
    del box.options["nacl.config"]
    assert box.call("nacl.enc", "tulip", pk_file=box.path("k.pub"))  # a runner needs no pillar
