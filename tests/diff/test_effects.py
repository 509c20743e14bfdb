import json

import pytest

pytestmark = pytest.mark.slow

WEB = {
    "salt/top.sls": "base: {'*': [base], 'G@role:web': [nginx]}",
    "salt/base.sls": "vim: pkg.installed\n/etc/motd: {file.managed: [contents: 'This is {{ grains.id }}']}",
    "salt/nginx/init.sls": """
        config:
          file.managed: [name: /etc/nginx.conf, source: 'salt://nginx/conf', template: jinja]
        drain:
          cmd.run: [prereq: [file: config]]
        nginx:
          service.running: [reload: true, watch: [file: config]]
        purge:
          cmd.run: [name: purge-cache, onchanges: [service: nginx]]
        tell:
          cmd.wait: [unless: 'false', listen: [cmd: purge]]
        idle:
          cmd.run: [onchanges: [pkg: vim]]
        """,
    "salt/nginx/conf": "name {{ grains.id }};\nworkers {{ pillar.workers }};\n",
    "pillar/data.sls": "workers: 4\nunused: 1",
}
PGP = "#!yaml|gpg\ntoken: |\n  -----BEGIN PGP MESSAGE-----\n\n  {}\n  -----END PGP MESSAGE-----\n"


def test_hosts_with_the_same_effect_are_one_group(repository):
    repository.begin(WEB)
    repository.replace("pillar/data.sls", "4", "8")
    assert repository.diff().stdout.splitlines() == [
        "2 hosts: nginx.conf changes 1 line, 4 states react",
        "  web1, web2",
        "  ~ config: file.managed /etc/nginx.conf  (salt/nginx/init.sls:3)",
        "      @@ -1,2 +1,2 @@",
        "       name web1;",
        "      -workers 4;",
        "      +workers 8;",
        "  > drain runs, after config",
        "  > nginx reloads, after config",
        "  > purge runs, after nginx: purge-cache",
        "  > tell may run, after purge",
        "",
        "From the merge base with main to the working copy: 2 of 3 hosts affected (change: 2).",
    ]
    assert repository.diff("--targets").stdout == "web1,web2\n"
    assert repository.diff("--max-hosts", "2", "--fail-on", "removed,errors,unknown").returncode == 0
    for gate in (["--max-hosts", "1"], ["--fail-on", "restarts"]):
        done = repository.diff(*gate)
        assert (done.returncode, done.stderr[:12]) == (2, "refused by -")


def test_what_changes_no_host_is_not_reported(repository):
    repository.begin(WEB)
    repository.git("mv", "salt/nginx/conf", "salt/nginx/nginx.conf.j2")
    repository.replace("salt/nginx/init.sls", "nginx/conf'", "nginx/nginx.conf.j2', context: {spare: 1}")
    repository.replace("salt/base.sls", "vim:", "# An editor\n\nvim:")
    repository.replace("pillar/data.sls", "unused: 1", "unused: 2")
    assert repository.diff("--fail-on", "changes").stdout.endswith(": no change on 3 hosts.\n")


def test_states_that_come_go_and_change(repository):
    repository.begin(WEB)
    repository.replace("salt/base.sls", "vim: pkg.installed", "editor: {pkg.installed: [name: vim]}\nbob: user.present")
    repository.replace("salt/base.sls", "[contents", "[mode: 640, contents")
    repository.replace("salt/top.sls", "'G@role:web'", "web1")
    groups = {" ".join(each["hosts"]): each for each in repository.report()["groups"]}
    kinds = [(each["kind"], each["id"], each["acts"]) for each in groups["db1 web1"]["states"]]
    assert kinds == [("renamed", "editor", False), ("added", "bob", True), ("changed", "/etc/motd", True)]
    assert groups["db1 web1"]["states"][2]["arguments"] == {"mode": {"old": None, "new": "640"}}
    assert "6 states removed" in groups["web2"]["summary"]
    assert repository.diff("--fail-on", "removed").stderr == "refused by --fail-on removed: web2\n"


def test_every_way_that_a_state_takes_from_the_tree_or_the_pillar(repository):
    states = """
        /srv/www: {file.recurse: [source: 'salt://www', clean: true, file_mode: keep]}
        /etc/d.json: {file.serialize: [serializer: json, dataset_pillar: d]}
        /etc/p: {file.managed: [contents_pillar: 'd:n']}
        /etc/second: {file.managed: [source: ['salt://absent', 'salt://plain']]}
        /etc/once: {file.managed: [source: 'salt://plain', replace: false]}
        /etc/added: {file.append: [source: 'salt://template']}
        'salt://plain --flag': cmd.script
        backend: {file.accumulated: [filename: /etc/pool, text: 'b{{ pillar.d.n }}', require_in: [file: /etc/pool]]}
        /etc/pool: {file.managed: [source: 'salt://pool', template: jinja]}
        mine: own.present
        """
    files = {"salt/www/a": "a", "salt/www/b": "b", "salt/www/run": "x", "salt/plain": "1\n", "salt/main.sls": states}
    files.update({"salt/template": "{{ pillar.d.n }}", "salt/pool": "{{ accumulator.backend }}"})
    repository.begin({**files, "pillar/data.sls": "d: {n: 1}", "salt/_states/own.py": "def present(name):\n    ...\n"})
    repository.write({"salt/www/c": "\0", "salt/plain": "2\n", "pillar/data.sls": "d: {n: 2}"})
    repository.replace("salt/_states/own.py", "...", "pass")
    (repository.folder / "salt/www/b").unlink()
    (repository.folder / "salt/www/run").chmod(0o755)
    (group,) = repository.report()["groups"]
    found = {
        each["name"]: (each["acts"], [f"{it['kind']} {it['path']}" for it in each["files"] + each["inputs"]])
        for each in group["states"]
    }
    assert found == {
        "/srv/www": (True, ["deleted /srv/www/b", "added /srv/www/c", "changed /srv/www/run"]),
        **{name: (True, [f"changed {name}"]) for name in ("/etc/d.json", "/etc/p", "/etc/second", "/etc/pool")},
        "/etc/once": (False, ["changed /etc/once"]),
        "/etc/added": (True, ["changed salt://template"]),
        "salt://plain --flag": (True, ["changed salt://plain"]),
        "backend": (True, []),
        "mine": (True, ["changed salt://_states/own.py"]),
    }
    assert '-  "n": 1\n+  "n": 2\n' in group["states"][1]["files"][0]["diff"]


def test_hosts_that_no_longer_compile_and_states_that_would_fail(repository):
    repository.begin({**WEB, "salt/top.sls": "base: {'*': [base], 'web*': [nginx], 'old*': [gone]}"})
    repository.hosts({name: {"os": "Debian"} for name in ("web1", "db1", "old1", "mail1")})
    repository.replace("salt/nginx/init.sls", "pkg: vim", "pkg: vi")
    repository.write({"salt/top.sls": "base: {'*': [base], 'web*': [nginx], 'old*': [gone], 'db*': [db]}"})
    repository.write({"salt/db.sls": "/etc/db: {file.managed: [source: 'salt://none']}\nx: pkg.instaled"})
    report = repository.report()
    assert (report["failing"], report["not_compared"]) == (["db1", "web1"], ["old1"])
    errors = [error.partition("\n")[0] for group in report["groups"] for error in group["errors"]]
    assert errors == [
        "salt/db.sls:1: error: the source salt://none was not found in the environment base",
        "salt/db.sls:2: error: pkg.instaled is not available",
        "salt/nginx/init.sls:13: error: idle: onchanges names `pkg: vi`, which is not there",
    ]
    assert repository.diff("--fail-on", "errors").returncode == 2
    assert "were not compared: old1" in repository.diff("--targets").stderr
    done = repository.diff("--only", "old*")
    assert (done.returncode, "nothing was compared" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("asks", "line"),
    [
        ("salt['cmd.run']('touch {marker}')", "main.sls:2: cmd.run"),
        ("'{marker}'|is_text_file", "main.sls:2: is_text_file"),
        ("salt.own.looks()", "_modules/own.py:4: Python that looks at /usr/bin/env"),
    ],
)
def test_what_asks_the_machine_is_unknown_even_in_a_branch_not_taken(repository, asks, line):
    asks = asks.format(marker=repository.outside / "marker")
    branch = "/etc/b: {file.managed: [source: 'salt://other/b']}"
    files = {"salt/main.sls": f"a: test.nop\n{{% if {asks} == 'yes' %}}\n{branch}\n{{% endif %}}", "salt/other/b": "1"}
    module = "import os\n\ndef looks():\n    return os.path.exists('/usr/bin/env')\n"
    repository.begin({**files, "salt/_modules/own.py": module, "salt/unrelated/c": "1"})
    repository.write({"salt/unrelated/c": "2"})
    assert repository.summaries() == {}
    repository.write({"salt/other/b": "2"})
    done = repository.diff("--fail-on", "unknown")
    assert f"? salt/{line} is not run here, and what it decides may change; unknown: a\n" in done.stdout
    assert (done.returncode, "(may change: 3)" in done.stdout) == (2, True)
    assert not (repository.outside / "marker").exists()


def test_an_unknown_template_is_doubted_only_for_what_it_could_read(repository):
    states = """
        include: [.other]
        /etc/a: {file.managed: [source: 'salt://main/a', template: jinja, context: {port: 80}]}
        {% if salt['file.file_exists']('/opt') %}
        /etc/b: {file.managed: [contents_pillar: 'b:text']}
        {% endif %}
        """
    template = "{% if salt['file.file_exists']('/srv') %}{{ port }}{% include './part' %}{% endif %}"
    files = {"salt/main/init.sls": states, "salt/main/a": template, "salt/main/part": "{{ pillar.part }}"}
    files.update({"salt/main/other.sls": "# 1", "salt/main/unused": "1"})
    repository.begin({**files, "pillar/data.sls": "{b: {text: 1}, part: 2, unused: 3}"})

    def doubted(path, old, new):
        repository.git("checkout", "-q", ".")
        repository.replace(path, old, new)
        return [each["where"] for group in repository.report()["groups"] for each in group["unknown"]]

    both = ["salt/main/init.sls:4", "salt/main/a:1"]
    assert doubted("salt/main/other.sls", "1", "2") == doubted("salt/main/unused", "1", "2") == []
    assert doubted("pillar/data.sls", "3", "4") == []
    assert doubted("pillar/data.sls", "1", "4") == both[:1]
    assert doubted("pillar/data.sls", "2", "4") == doubted("salt/main/part", "}}", "}}!") == both
    assert doubted("salt/main/init.sls", "80", "81") == both


def test_an_unknown_template_does_not_hide_a_new_dangling_requisite(repository):
    asking = "{% if salt['file.file_exists']('/opt') %}maybe: test.nop{% endif %}"
    states = "include: [asking]\na: {test.nop: [require: [maybe]]}\nb: test.nop\nc: {test.nop: [require: [b]]}"
    repository.begin({"salt/main.sls": states, "salt/asking.sls": asking})
    repository.replace("salt/main.sls", "b: test.nop", "d: test.nop")
    ((error,),) = (group["errors"] for group in repository.report()["groups"])
    assert error.startswith("salt/main.sls:4: error: c: require names")
    assert error.endswith("perhaps only because file.file_exists is not run here")


def test_secrets_show_only_as_changed(repository):
    states = """
        /etc/token: {file.managed: [contents: 'use {{ pillar.token }}']}
        /etc/coded: {file.managed: [source: 'salt://coded', template: jinja]}
        /etc/private: {file.managed: [contents: '{{ pillar.innocent }}', mode: 600]}
        /etc/written: {file.managed: [source: 'salt://written']}
        'mysql -p{{ pillar.db.password }}': cmd.run
        app: {mysql_user.present: [password: '{{ pillar.db.password }}']}
        """
    files = {"salt/main.sls": states, "salt/coded": "{{ pillar.db.password|list|join('.') }}"}
    files.update({"pillar/top.sls": "base: {'*': [data, gpg]}", "salt/written": "api_key = tulip1\n"})
    repository.begin({**files, "pillar/data.sls": "db: {password: orchid1}\ninnocent: daisy1", "pillar/gpg.sls": PGP})
    repository.write({"pillar/gpg.sls": PGP.replace("  {}", "    {}")})  # the same message
    assert repository.summaries() == {}
    repository.write(
        {"pillar/data.sls": "db: {password: orchid2}\ninnocent: daisy2", "pillar/gpg.sls": PGP.format("b")}
    )
    repository.replace("salt/written", "1", "2")
    for form in ("text", "json", "markdown"):
        shown = repository.diff("--format", form, "-v").stdout
        assert [word for word in ("orchid", "o.r.c", "daisy", "tulip") if word in shown] == []
        assert all(name in shown for name in ("+use <secret>", "/etc/coded", "/etc/private", "/etc/written", "app"))


def test_markdown_keeps_a_trees_text_as_text(repository):
    repository.begin({"salt/main.sls": ""})
    repository.write({"salt/main.sls": '"/@all<b>": {file.managed: [contents: "```\\n@team\\e[2J"]}'})
    shown = repository.diff("--format", "markdown").stdout
    heading, fenced = shown.split("\n````diff\n")
    assert ("@all" in heading, "<b>" in heading, "\033" in shown) == (False, False, False)
    assert fenced.endswith("+@team\\x1b[2J\n````\n\n</details>\n")


def test_revisions_folders_and_submodules(repository, tmp_path):
    repository.write({"init.sls": "one: test.nop"})
    repository.git("add", "-A")
    repository.git("commit", "-qm", "a formula")
    repository.git("clone", "-q", ".", str(tmp_path / "formula"))
    repository.git("rm", "-q", "init.sls")
    repository.git("submodule", "add", "-q", str(tmp_path / "formula"), "salt/main")
    repository.begin({".gitattributes": "pillar export-ignore", ".gitignore": "*.local"})
    repository.git("clone", "-q", "--recurse-submodules", ".", str(tmp_path / "before"))
    repository.write({"salt/main/init.sls": "two: test.nop", "salt/main.sls.local": ""})
    everyone = {"db1 web1 web2": "1 state added, 1 state removed"}
    assert repository.summaries() == repository.summaries("HEAD") == repository.summaries("../before", ".") == everyone
    assert repository.summaries("main", "HEAD") == repository.summaries("main...") == {}
    assert "nothing is neither a folder nor a revision" in repository.diff("nothing").stderr


def test_made_up_hosts_match_the_targets_of_both_revisions(repository):
    repository.begin(WEB)
    repository.write({"salt/top.sls": "base: {'*': [base], 'G@role:web': [nginx], 'db*': [db]}"})
    repository.write({"salt/db.sls": "{{ grains.os_family }}: pkg.installed"})
    report = json.loads(repository.diff("--json", "--as", "debian-12,rocky-9", hosts=False).stdout)
    assert (report["hosts"], report["affected"]) == (6, ["debian-12 as db*", "rocky-9 as db*"])
    assert "give --hosts FILE" in repository.diff(hosts=False).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "hosts.json:1: error: this is not JSON"),
        ("[]", "does not map `hosts`"),
        ('{"format": 2}', "its format is 2, and this release reads 1"),
        ('{"hosts": {}, "options": {"ext_pillar": []}}', "ext_pillar cannot be set"),
    ],
)
def test_a_bad_file_of_hosts_is_refused(repository, text, words):
    repository.begin(WEB)
    (repository.outside / "hosts.json").write_text(text)
    done = repository.diff()
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
