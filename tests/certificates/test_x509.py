"""X.509 and OpenSSH keys and certificates, as openssl and ssh-keygen judge them."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.bed("with-packages", "openssl", "openssh-client", "gnupg", "--")
CA = "signing_private_key=$W/ca.key signing_cert=$W/ca.crt"
WWW = f"x509.certificate_managed name=$W/www.crt {CA} private_key=$W/www.key CN=www"
SITE = """
    {% for name in ['ca', 'www'] %}
    W/{{ name }}.key: {x509.private_key_managed: [algo: ec]}
    {% endfor %}
    W/ca.crt:
      x509.certificate_managed:
        - signing_private_key: W/ca.key
        - CN: "  Site  CA"
        - C: DE
        - basicConstraints: critical CA:true
        - keyUsage: critical, cRLSign, keyCertSign
        - subjectKeyIdentifier: hash
        - authorityKeyIdentifier: keyid:always,issuer
"""


@pytest.fixture
def site(box):
    assert all(each["result"] for each in box.apply(SITE.replace("W/", f"{box.work}/")).values())
    return box


def test_a_new_site_is_planned_made_and_undone(box):
    sls = SITE.replace("W/", f"{box.work}/")
    assert [each["result"] for each in box.apply(sls, test=True).values()] == [None] * 3
    first, again = (box.call("state.plan", "main") for _ in range(2))
    assert [each["fingerprint"] for each in first.values()] == [each["fingerprint"] for each in again.values()]
    assert box.snapshot() == {}
    box.apply(sls)
    before = box.snapshot()
    renewed = box.state("x509.private_key_managed", name=box.path("ca.key"), algo="ed25519", backup=True)
    assert renewed["changes"] == {"algo": "ed25519"}
    assert all(
        each["result"] and "irreversible" not in each for each in box.call("history.undo", confirm=True).values()
    )
    assert box.snapshot() == before


def test_a_plan_sees_that_a_new_key_needs_a_new_certificate(site):
    site.tree("main.sls", SITE.replace("W/", f"{site.work}/").replace("algo: ec", "algo: ed25519"))
    for function in ("state.test", "state.plan"):
        assert [each["result"] for each in site.call(function, "main").values()] == [None] * 3


def test_a_key_is_rotated_only_with_its_certificate(site):
    sls = f"""
        key: {{x509.private_key_managed: [name: {site.path("www.key")}, algo: ec, new: true, prereq: [x509: crt]]}}
        crt: {{x509.certificate_managed: [name: {site.path("www.crt")}, signing_private_key: {site.path("www.key")}]}}
    """
    assert [bool(each["changes"]) for _ in range(2) for each in site.apply(sls).values()] == [True, True, False, False]
    assert site.call("x509.verify_private_key", site.path("www.key"), site.path("www.crt"))


def test_private_keys(box):
    key = "x509.private_key_managed name=$W/k"
    box.check(f"""
        converges {key} algo=ec keysize=384 => {{created: $W/k}}
        $ stat -c %a k; openssl pkey -in k -pubout | tee public | wc -l => 400 5
        state {key} algo=ec => {{changes: {{}}, ...}}
        converges {key} algo=ec passphrase=tulip encoding=der => {{passphrase: true, encoding: der}}
        $ openssl pkey -inform der -in k -passin pass:tulip -pubout | cmp - public
        state {key} algo=ec => {{result: false, comment: ~ is encrypted, ...}}
        state {key} algo=ec passphrase=orchid => {{result: false, comment: ~ passphrase is wrong, ...}}
        converges {key} algo=ec passphrase=tulip encoding=pkcs12 pkcs12_encryption_compat=True
        $ openssl pkcs12 -in k -passin pass:tulip -nodes | openssl pkey -pubout | cmp - public
        converges {key} algo=ed448 overwrite=True
        state {key} algo=ed448 new=True => {{changes: {{replaced: $W/k}}, ...}}
        $ chmod 644 k
        converges {key} algo=ed448 => {{mode: '0400'}}
        state {key} keysize=1024 test=True => {{result: false, comment: ~ too weak, ...}}
        x509.create_private_key path=$W/rsa => PEM written to $W/rsa
        x509.create_private_key ec encoding=der path=$W/der
        $ stat -c %a rsa der => 600 600
        x509.get_private_key_size $W/rsa => 2048
        x509.encode_private_key $W/der passphrase=tulip => ~ ^-----BEGIN ENCRYPTED PRIVATE KEY
        x509.verify_private_key $W/rsa $W/der => false
        state x509.certificate_managed name=$W/der signing_private_key=$W/rsa => ~ would be lost
        state x509.csr_managed name=$W/rsa private_key=$W/rsa => ~ would be lost
        converges x509.pem_managed name=$W/copy text=$W/rsa
        converges x509.pem_managed name=$W/copy text=$W/k => {{diff: <show_changes=False>}}
        $ stat -c %a copy => 600
        x509.get_pem_entries $W/* => {{$W/public: ~ BEGIN PUBLIC KEY}}
    """)


def test_certificates(site):
    site.check(f"""
        converges {WWW} subjectAltName='DNS:www.example.com, IP:10.0.0.1, DNS:faß.de' extendedKeyUsage=serverAuth
        $ openssl verify -CAfile ca.crt -purpose sslserver -verify_ip 10.0.0.1 -verify_hostname xn--fa-hia.de www.crt
        converges {WWW} => {{extensions: {{added: [], changed: [], removed: [extendedKeyUsage, subjectAltName]}}}}
        $ openssl x509 -in www.crt -noout -serial > serial
        converges {WWW} append_certs=$W/ca.crt encoding=pkcs7_der => {{additional_certs: true, encoding: pkcs7_der}}
        converges {WWW} append_certs=$W/ca.crt encoding=pkcs12 pkcs12_passphrase=tulip pkcs12_friendlyname=www
        $ stat -c %a www.crt => 600
        $ openssl pkcs12 -in www.crt -passin pass:tulip -nokeys | openssl x509 -noout -serial | cmp - serial
        converges {WWW} days_valid=10
        state {WWW} days_valid=10 days_remaining=11 => {{changes: {{expiration: true}}, ...}}
        x509.will_expire $W/www.crt 11 => {{check_days: 11, cn: www, path: $W/www.crt, will_expire: true}}
        x509.expired $W/www.crt => {{expired: false, ...}}
        state tls.valid_certificate name=$W/www.crt days=9 => {{result: true, ...}}
        state tls.valid_certificate name=$W/www.crt weeks=2 => {{result: false, ...}}
        converges {WWW} not_before='2020-01-01 00:00:00' not_after='2021-01-01 00:00:00' serial_number=0A:BC
        x509.expires $W/www.crt => true
        $ cat www.key >> www.crt; chmod 644 www.crt
        converges {WWW} O=Shop SERIALNUMBER=12
        $ stat -c %a www.crt; openssl pkey -in www.crt | cmp - www.key => 600
        x509.verify_signature $W/www.crt $W/ca.crt => true
        x509.verify_signature $W/www.crt => false
        x509.encode_certificate $W/www.crt der => ~ ^MI
        x509.read_certificates $W/*.crt => {{$W/ca.crt: {{key_type: ec, ...}}, $W/www.crt: {{version: 3, ...}}}}
        x509.create_certificate {CA} public_key=$W/www.key subject='["C=DE", "CN=a+UID=b"]' path=$W/a
        $ openssl x509 -in a -noout -subject -nameopt compat => subject=/C=DE/CN=a+UID=b
        x509.create_certificate {CA} => ! no key to certify
        x509.create_certificate signing_private_key=$W/www.key signing_cert=$W/ca.crt => ! not the key of
        x509.create_certificate signing_private_key=$W/ca.key keyUsage=keyCertSing => ! keyUsage: keyCertSing is not
        x509.create_certificate signing_private_key=$W/ca.key subjectAltName=www => ! what kind of name
        converges {WWW} organizationName=Other algorithm=sha384 => {{digest: sha384, subject_name: 'CN=www,O=Other'}}
        state {WWW} subjectaltname=DNS:www => {{result: false, comment: ~ write subjectAltName, ...}}
        state {WWW} C=Germany test=True => {{result: false, comment: ~ the subject, ...}}
    """)
    hashed = subprocess.check_output(["openssl", "x509", "-in", site.path("ca.crt"), "-noout", "-hash"], text=True)
    assert (
        site.call("x509.read_certificate", site.path("ca.crt"))["subject_hash"]
        == bytes.fromhex(hashed).hex(":").upper()
    )


def test_pem_as_people_save_it(site):
    text = site.read("ca.crt")
    for saved in (text.replace("\n", " "), text.replace("\n", "\\n"), "\ufeff\r\n" + text.replace("\n", "\r\n")):
        assert site.call("x509.get_pem_entry", site.write("saved", saved), "CERTIFICATE") == text
        assert site.call("x509.get_public_key", saved) == site.call("x509.get_public_key", site.path("ca.key"))
    site.call("x509.write_pem", text, site.path("www.key"), overwrite=False)
    assert site.read("www.key").count("-----BEGIN") == 2


def test_requests_and_revocations(site):
    crl = f"x509.crl_managed name=$W/crl {CA} extensions='{{cRLNumber: auto}}'"
    site.check(f"""
        converges x509.csr_managed name=$W/csr private_key=$W/www.key CN=www subjectAltName=DNS:www
        $ openssl req -in csr -noout -verify
        x509.read_csr $W/csr => {{subject: {{CN: www}}, ...}}
        x509.encode_csr $W/csr der => ~ ^MI
        x509.create_csr $W/www.key issuerAltName=DNS:a => ! can be given here
        converges x509.certificate_managed name=$W/www.crt {CA} csr=$W/csr CN=www
        converges {crl} revoked=[]
        $ openssl verify -CAfile ca.crt -CRLfile crl -crl_check -verify_hostname www www.crt
        converges {crl} revoked='[{{certificate: $W/www.crt, extensions: {{CRLReason: keyCompromise}}}}]'
        $ openssl verify -CAfile ca.crt -CRLfile crl -crl_check www.crt 2>&1 | cat => ~ certificate revoked
        x509.read_crl $W/crl => {{extensions: {{cRLNumber: {{critical: false, value: 2}}}}, ...}}
        x509.verify_crl $W/crl $W/ca.crt => true
        x509.verify_crl $W/crl $W/www.crt => false
        x509.encode_crl $W/crl der => ~ ^MI
        x509.create_crl {CA} revoked='[{{serial_number: 5, not_after: "2020-01-01 00:00:00"}}]' path=$W/old
        $ openssl crl -in old -noout -text => ~ No Revoked
        x509.create_crl {CA} revoked='[{{serial: 5}}]' => ! cannot have serial
    """)


def test_a_policy_decides_what_a_peer_gets(site):
    policy = {"signing_private_key": site.path("ca.key"), "signing_cert": site.path("ca.crt"), "days_valid": 30}
    site.options["x509_signing_policies"] = {
        "www": [policy, {"minions": "web*", "O": "Shop", "copypath": str(site.work)}]
    }
    public = site.call("x509.get_public_key", site.path("www.key"))

    def ask(peer, **request):
        site.options["__peer__"] = peer
        return site.call("x509.sign_remote_certificate", "www", {"public_key": public, **request})

    issued = ask("web1", CN="../www", O="Other", organizationName="Other", days_valid=900)["data"]
    assert site.call("x509.read_certificate", issued)["subject"] == {"O": "Shop", "CN": "../www"}
    assert site.call("x509.expires", issued, days=31)
    for peer, request, refusal in [
        (None, {}, "could not be identified"),
        ("db1", {}, "not permitted"),
        ("web1", {"basicConstraints": "CA:true"}, "a CA certificate"),
        ("web1", {"csr": site.call("x509.create_csr", site.path("www.key"), basicConstraints="CA:true")}, "a CA cert"),
        ("web1", {"not_after": "2099-01-01 00:00:00"}, "beyond"),
        ("web1", {"public_key": site.path("ca.key")}, "must be PEM text"),
        ("web1", {"copypath": str(site.work)}, "cannot have copypath"),
        ("web1", {"path": site.path("x")}, "cannot have path"),
    ]:
        assert refusal in ask(peer, **request)["errors"][0]
    assert len(list(site.work.glob("*.crt"))) == 2  # the CA's, and one copy
    assert site.call("x509.get_signing_policy", "www")["days_valid"] == 30


def test_openssh(box):
    box.options["ssh_signing_policies"] = {
        "users": {
            "signing_private_key": box.path("ca"),
            "cert_type": "user",
            "max_ttl": "2h",
            "allowed_valid_principals": ["ann", "bob"],
            "critical_options": {"force-command": "id"},
        }
    }
    cert = "ssh_pki.certificate_managed name=$W/cert public_key=$W/ann.pub"
    box.check(f"""
        converges ssh_pki.private_key_managed name=$W/ca algo=ed25519
        converges ssh_pki.public_key_managed name=$W/ca.pub public_key_source=$W/ca
        $ ssh-keygen -y -f ca | cmp - ca.pub; stat -c %a ca => 400
        state ssh_pki.public_key_managed name=$W/ca public_key_source=$W/ca => ~ would be lost
        $ ssh-keygen -q -t ecdsa -N '' -f ann; ssh-keygen -q -s ca -I old -n ann ann.pub
        ssh_pki.read_certificate $W/ann-cert.pub => {{key_id: old, valid_principals: [ann], ...}}
        ssh_pki.expires $W/ann-cert.pub 50y => false
        converges ssh_pki.private_key_managed name=$W/ann algo=ec passphrase=tulip => {{passphrase: true, ...}}
        $ ssh-keygen -y -P tulip -f ann | cut -d' ' -f2 | grep -qFf - ann.pub
        converges {cert} signing_private_key=$W/ca cert_type=host valid_principals=www key_id=www ttl=1d
        $ ssh-keygen -L -f cert => ~ host certificate.*Key ID: "www".*Principals: www Critical
        converges {cert} signing_policy=users valid_principals=[ann,root] ttl=9d
        $ ssh-keygen -L -f cert => ~ user certificate.*Principals: ann Critical Options: force-command id
        ssh_pki.expires $W/cert 3h => true
        ssh_pki.verify_signature $W/cert $W/ca.pub => true
        ssh_pki.verify_signature $W/cert $W/ann.pub => false
        state {cert} signing_policy=users valid_principals=root => ~ allows none of the principals
        ssh_pki.create_certificate signing_private_key=$W/ca public_key=$W/ca cert_type=user => ! no valid_principals
        ssh_pki.create_private_key ed25519 path=$W/new => Private key written to $W/new
        ssh_pki.create_private_key ed25519 path=$W/new => ! exists
        ssh_pki.verify_private_key $W/new $W/new.pub => true
        ssh_pki.get_private_key_size $W/new => null
        ssh_pki.get_public_key $W/cert => ~ ^ecdsa-sha2-nistp256 AAAA
        ssh_pki.encode_private_key $W/new => ~ ^-----BEGIN OPENSSH
        ssh_pki.get_signing_policy users => {{max_ttl: 2h, ...}}
        ssh_pki.sign_remote_certificate users '{{public_key: $W/ca}}' => ~ must be the text
    """)


def test_openssh_with_another_backend(box):
    backend = """
        def get_signing_policy(signing_policy, ca_server, key):
            return {"cert_type": signing_policy, "signing_public_key": __salt__["ssh_pki.get_public_key"](key)}

        def create_certificate(signing_policy, ca_server, key, **request):
            return __salt__["ssh_pki.create_certificate"](signing_private_key=key, cert_type=signing_policy, **request)
    """
    box.tree("_modules/safe.py", backend)
    own = "backend=safe backend_args='{key: $W/ca}' signing_policy=host"
    box.check(f"""
        ssh_pki.create_private_key ed25519 path=$W/ca
        converges ssh_pki.certificate_managed name=$W/cert {own} public_key=$W/ca.pub valid_principals=www
    """)


def test_a_ca_in_a_folder(box):
    box.options["ca.cert_base_path"] = str(box.work)
    box.check("""
        tls.set_ca_path /elsewhere => /elsewhere
        tls.cert_base_path => $W
        tls.ca_exists site => false
        tls.create_csr site => ! no CA site
        tls.create_ca site CN=Site => ~ ^Created
        tls.create_ca site => ~ already exists
        tls.maybe_fix_ssl_version site => null
        tls.get_ca site => $W/site/site_ca_cert.crt
        tls.create_csr site CN=../www => ! cannot be the name of a file
        tls.create_csr site CN=www subjectAltName=DNS:www
        tls.create_ca_signed_cert site www
        tls.create_pkcs12 site www tulip
        tls.create_empty_crl site
        $ cd site; openssl verify -CAfile site_ca_cert.crt -purpose sslserver -verify_hostname www certs/www.crt
        $ cd site; stat -c %a *.key certs/www.key certs/www.p12 => 600 600 600
        tls.get_ca_signed_cert site www as_text=True => ~ ^-----BEGIN CERT
        tls.get_ca_signed_key site www => $W/site/certs/www.key
        tls.cert_info $W/site/certs/www.crt => {subject_alt_names: [www], issuer: {CN: Site, ...}, ...}
        tls.get_expiration_date $W/site/certs/www.crt => ~ ^2\\d{3}-
        tls.get_extensions client => {csr: {extendedKeyUsage: clientAuth, ...}, ...}
        tls.validate $W/site/certs/www.crt site $W/site/crl.pem => {valid: true}
        tls.revoke_cert site www => ~ ^Revoked
        tls.revoke_cert site www => ~ already revoked
        tls.validate $W/site/certs/www.crt site $W/site/crl.pem => {valid: false, error: certificate revoked}
        tls.create_self_signed_cert
        tls.validate $W/tls/certs/localhost.crt site $W/site/crl.pem => {valid: false, ...}
    """)


def test_without_the_libraries_the_message_says_what_to_install(box):
    code = "import sys; sys.modules.update(cryptography=None, nacl=None); from natron.cli import main; sys.exit(main())"
    for words in (["x509.get_public_key", "/k"], ["nacl.keygen"], ["state.single", "tls.valid_certificate", "/c"]):
        done = subprocess.run(
            [sys.executable, "-c", code, *box.command("call", "--local", *words)[3:]], capture_output=True
        )
        assert done.returncode
        assert b"natron[crypto]" in done.stdout + done.stderr


def test_a_private_key_is_in_no_report(site):
    body = site.read("www.key").splitlines()[1]
    outcome = site.state(
        "x509.certificate_managed", name=site.path("c"), signing_private_key=site.read("www.key")[:-30]
    )
    assert outcome["result"] is False
    assert body not in json.dumps(outcome)


@pytest.mark.parametrize("encoding", ["der", "pkcs12"])
def test_a_key_in_base64_is_a_secret(site, encoding):
    calls = (f"create_private_key']('ec', encoding='{encoding}')", f"encode_private_key']('W/ca.key', '{encoding}')")
    for call in calls:
        sls = "say: {cmd.run: [name: \"echo {{ salt['x509." + call.replace("W/", f"{site.work}/") + ' }}"]}'
        assert site.apply(sls)["say"]["changes"]["stdout"] == "<hidden>"


def test_a_forgotten_signing_cert_does_not_certify_the_cas_own_key(site):
    site.check("""
        x509.create_certificate signing_private_key=$W/ca.key private_key=$W/www.key CN=www => ! no signing_cert
        x509.create_certificate signing_private_key=$W/ca.key public_key=$W/ca.crt CN=ca
        """)
