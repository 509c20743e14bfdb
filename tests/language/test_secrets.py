import json
import os
from pathlib import Path
from textwrap import dedent

import pytest

from natron.host.secrets import Secrets
from natron.host.secrets.recognise import names_a_secret


def test_rotating_a_password_shows_neither_value(box):
    box.pillar("db: {password: orchid}")
    path = box.write("db.conf", "password=tulip\n")
    outcome = box.converges("file.managed", name=path, contents="password=orchid\n")
    assert (box.read("db.conf"), outcome["changes"]) == ("password=orchid\n", {"diff": "<hidden: holds a secret>"})


def test_a_secret_reaches_the_command_and_not_the_report(box):
    box.pillar("api_token: swordfish")
    box.tree(
        "main.sls", f"leak:\n  cmd.run:\n    - name: echo {{{{ pillar.api_token }}}} | tee {box.path('out')}; false"
    )
    for words in (
        ["apply", "main"],
        ["call", "state.apply", "main"],
        ["call", "--state-output=terse", "state.sls", "main"],
    ):
        done = box.natron(*words)
        assert (done.returncode, "swordfish" in done.stdout + done.stderr) == (1, False)
    assert box.read("out") == "swordfish\n"
    (outcome,) = json.loads(box.natron("call", "--out=json", "state.apply", "main").stdout)["local"].values()
    assert outcome["changes"]["stdout"] == "<hidden>"


def test_a_secret_is_hidden_in_errors_and_logs(box, capsys):
    box.pillar("db: {secret: swordfish}")
    (message,) = box.refusal("{% do salt.log.error(pillar.db.secret) %}{{ raise('no ' ~ pillar.db.secret) }}")
    assert "no <hidden>" in message
    assert "swordfish" not in capsys.readouterr().err


def test_whoever_asks_gets_the_real_value(box):
    box.pillar("db: {password: orchid}")
    assert box.natron("call", "--out=txt", "pillar.get", "db:password").stdout == "local: orchid\n"


def test_a_broken_pillar_line_that_holds_a_password_is_not_quoted(box):
    box.pillar("name: shop\npassword: sword: fish\n")
    (message,) = box.refusal("a: test.nop")
    assert ("data.sls:2: error" in message, "sword" in message) == (True, False)


OLD, NEW = "Tulip@old 1 of a rather long kind", "Orchid@new 2 " + "long enough to be folded " * 4 + "Zinnia"
SHAPES = {
    "plain": "{{ pw }}",
    "url": "{{ pw | urlencode }}",
    "base64": "{{ ('u:' ~ pw) | base64_encode }}",
    "digest": "{{ pw | sha256 }}",
    "method": "{{ pw.upper() }}",
    "slice": "{{ pw[::-1] }}",
    "function": "{{ salt['hashutil.base64_b64encode'](pw ~ '!') }}",
    "mapped": "{{ [pw] | map('md5') | join }}",
}


def planted(box):
    """Write a tree that spreads one secret in every way."""
    lines = ["{% set pw = salt['pillar.get']('app:aws_secret_access_key') %}"]
    for name, shape in SHAPES.items():
        box.tree(f"{name}.j2", f"{lines[0]}{shape}\n")
        lines += [
            f"{box.path(name)}: {{file.managed: [source: 'salt://{name}.j2', template: jinja]}}",
            f"{box.path(name)}.inline: {{file.managed: [contents: '{shape}']}}",
            f"'echo {shape}': cmd.run",
        ]
    box.tree("letters.j2", "{% for letter in pillar.app.aws_secret_access_key %}{{ letter }}.{% endfor %}\n")
    box.tree("folded.j2", "{{ pillar.app | yaml(false) }}\n")
    box.tree("python.py", "def run():\n    return pillar['app']['aws_secret_access_key'].swapcase() + '\\n'")
    box.tree("main.sls", "\n".join(lines) + dedent(f"""
        {box.path("letters")}: {{file.managed: [source: 'salt://letters.j2', template: jinja]}}
        {box.path("folded")}: {{file.managed: [source: 'salt://folded.j2', template: jinja]}}
        {box.path("python")}: {{file.managed: [source: 'salt://python.py', template: py]}}
        {box.path("direct")}: {{file.managed: [contents_pillar: 'app:aws_secret_access_key']}}
        {box.path("copy")}: {{file.managed: [source: {box.path("letters")}]}}
        {box.path("yaml")}: {{file.serialize: [dataset_pillar: app, serializer: yaml]}}
        {box.path("ini")}: {{ini.options_present: [sections: {{db: {{login: '{{{{ pw }}}}'}}}}]}}
        {box.path("edited")}: {{file.keyvalue: [key: login, value: '{{{{ pw }}}}', append_if_not_found: true]}}
    """))  # fmt: skip
    for name in ("edited", "letters"):
        box.write(name, "")


def test_a_secret_that_is_planted_changed_and_dropped_shows_nowhere(box):
    planted(box)
    box.options.update(log_file=str(box.folder / "log"), log_level="debug")
    said, forms = [], set()

    def run(*words):
        done = box.natron(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        said.append(done.stdout + done.stderr)

    for secret in (OLD, NEW):
        box.pillar(f"app: {{aws_secret_access_key: '{secret}'}}")
        run("plan", "main", "--out", str(box.folder / f"plan-{len(said)}"))
        run("plan", "main", "--json")
        run("call", "--out=yaml", "state.apply", "main", "test=True")
        run("apply", "--json", "--profile", "--plan", str(box.folder / f"plan-{len(said) - 3}"))
        run("graph", "main", "--json")
        forms |= {secret[:6], secret[-6:], *(box.read(name)[:12] for name in (*SHAPES, "letters", "python"))}
    box.pillar("")
    box.tree("main.sls", "".join(f"{path}: {{file.managed: [contents: clean]}}\n" for path in box.work.iterdir()))
    run("call", "state.apply", "main")
    run("undo", "-y", "--json")
    run("history", "--json")
    assert NEW in box.read("plain")
    copies = box.folder / "home/state/journal"  # which undo needs
    for path in filter(Path.is_file, box.folder.rglob("*")):
        if box.work not in path.parents and (copies not in path.parents or path.name == "log"):
            said.append(path.read_text(errors="replace"))
    assert [form for form in forms if any(form in text for text in said)] == []


def test_diffs_that_hold_no_secret_are_shown(box):
    box.pillar("app: {password: orchid, host: db.example, url: 'pg://u:orchid@db.example/shop', ssl_key: /etc/a.key}")
    box.tree(
        "app.j2",
        """{% set app = pillar.app %}{{ app.host | upper }} {{ app.ssl_key }} {{ app | traverse("host") }}\n""",
    )
    path = box.write("app.conf", "old\n")
    changes = box.state("file.managed", name=path, source="salt://app.j2", template="jinja")["changes"]
    assert "+DB.EXAMPLE /etc/a.key db.example" in changes["diff"]


def test_a_file_that_was_rewritten_clean_shows_its_diffs_again(box):
    box.pillar("password: '123'")
    path = box.write("app.conf", "123\n")
    assert box.state("file.managed", name=path, contents_pillar="password")["changes"] == {}
    box.pillar("")
    diffs = [box.state("file.managed", name=path, contents=text)["changes"]["diff"] for text in ("one", "two")]
    assert (diffs[0], "-one" in diffs[1]) == ("<hidden: holds a secret>", True)


@pytest.mark.parametrize(("mode", "is_shown"), [(0o644, True), (0o640, False)])
def test_every_pillar_value_counts_in_a_file_that_others_cannot_read(box, mode, is_shown):
    box.pillar("licence: orchid")
    os.chmod(path := box.write("app.conf", "tulip\n"), mode)
    sls = f"{path}: {{file.managed: [contents: '{{{{ pillar.licence }}}}', check_cmd: '%s']}}"
    assert ("orchid" in box.apply(sls % "! cat")[path]["comment"]) is is_shown
    assert ("orchid" in box.apply(sls % "cat")[path]["changes"]["diff"]) is is_shown


def test_a_password_that_was_there_before_is_not_shown_as_it_goes(box):
    path = box.write("app.conf", "port = 1\ndb_password = 'tulip field'\n")
    diff = box.state("file.managed", name=path, contents="port = 2")["changes"]["diff"]
    assert ("-db_password = '<hidden>'" in diff, "+port = 2" in diff) == (True, True)


def test_what_the_pillar_computes_from_a_secret_is_one(box):
    (box.folder / "pillar/vault.yaml").write_text("db_password: orchid")
    box.pillar("{% import_yaml 'vault.yaml' as vault %}header: Basic {{ ('u:' ~ vault.db_password) | base64_encode }}")
    assert box.apply("a: {cmd.run: [name: 'echo {{ pillar.header }}']}")["a"]["changes"]["stdout"] == "Basic <hidden>"


def test_a_password_that_is_a_common_word_leaves_the_tags_shape(box):
    box.pillar("password: test\ntoken: result")
    box.tree("main.sls", "a test: test.nop")
    ((tag, outcome),) = box.call("state.apply", "main").items()
    assert (tag, outcome["result"]) == ("test_|-a <hidden>_|-a <hidden>_|-nop", True)


@pytest.mark.parametrize(
    ("names", "is_secret"),
    [
        ("password db_pass SECRET_KEY_BASE aws_secret_access_key ssl_key password_hash apiToken client-secret", True),
        ("mysql.pass rootpw db_password_prod privateKey credentials wifi_psk tls_key_pem Passphrase", True),
        ("password_file proxy_pass server_tokens PasswordAuthentication bypass key keyserver public_key", False),
        ("aws_access_key_id token_ttl password_max_days secret_name passenger hotkey smtp_sasl_password_maps", False),
    ],
)
def test_names_of_secrets(names, is_secret):
    assert [name for name in names.split() if names_a_secret(name) != is_secret] == []


@pytest.mark.parametrize("rest", ["h/f?v=1&private_token={}", "h/f?X-Amz-Signature={}&v=1", "h/f?sig={}", "{}@h/f"])
def test_a_token_in_a_url_is_hidden(box, rest):
    url = "https://" + rest.format("0123456789abcdefgh")
    outcome = box.apply(f"a:\n  cmd.run: [name: 'echo \"{url}\"']")["a"]
    assert outcome["changes"]["stdout"] == "https://" + rest.format("<hidden>")
    assert "0123456789" not in str(outcome)


def test_a_password_that_yaml_takes_for_an_alias_is_not_quoted(box):
    box.pillar("password: *orchid")
    [message] = box.refusal("a: test.nop")
    assert "has no anchor" in message
    assert "orchid" not in message


@pytest.mark.parametrize("encoding", ["pem", "der", "pkcs12"])
def test_a_private_key_in_bytes_is_hidden_from_all_but_the_caller(box, encoding):
    pytest.importorskip("cryptography")
    host = box.host()
    key = host.functions["x509.create_private_key"](algo="ed25519", encoding=encoding, raw=True)
    shown = Secrets(host.secrets.within(key)).hide_within(key)
    assert b"<hidden>" in shown
    assert key.splitlines()[1] not in shown if encoding == "pem" else shown == b"<hidden>"
