import json

import pytest

SOUND = """\
    {%- set port = salt['pillar.get']('port', 80) %}
    conf:
      file.managed:
        - name: /etc/shop.conf
        - source: salt://shop.conf
        - template: jinja
        - context: {port: {{ port }}}
        - mode: '0644'
    """
# Each fault is added below SOUND's eight lines, and stands on the line marked with "#!".
FAULTS = {
    "render-error": "x: {{ nothing }} #!",
    "bad-declaration": "x:\n  test.nop: #!",
    "missing-sls": "include:\n  - absent #!",
    "missing-source": "/a:\n  file.managed:\n    - source: salt://shop.cnf #!",
    "dangling-requisite": "x:\n  test.nop:\n    - require:\n      - file: cnof #!",
    "cycle": "x:\n  test.nop: #!\n    - require: [x]",
    "duplicate-id": "include: [other]\ntaken: test.nop #!",
    "unknown-state": "x: teapot.brewed #!",
    "unknown-function": "x{{ salt['teapot.brew']() }}: test.nop #!",
    "unknown-argument": "/a:\n  file.managed:\n    - make_dirs: true #!",
    "bad-argument": "/a:\n  file.managed:\n    - user: [a, b] #!",
    "file-conflict": "again:\n  file.managed: #!\n    - name: /etc/shop.conf\n    - contents: other",
    "yaml-trap": "/a:\n  file.managed:\n    - mode: 0644 #!",
    "yaml-trap no": "/a:\n  file.managed:\n    - contents: no #!",
    "yaml-trap version": "vim:\n  pkg.installed:\n    - version: 1.10 #!",
}


@pytest.fixture
def site(box):
    box.tree("top.sls", "base:\n  '*': [main]\n")
    box.tree("shop.conf", "port = {{ port }} in {{ name }}\n")
    box.tree("main.sls", SOUND)
    return box


def add(box, text):
    with open(box.folder / "salt/main.sls", "a") as sls:
        sls.write(f"{text}\n")


def findings(box, *words):
    done = box.natron("lint", "--json", *words, cwd=box.folder / "bin")
    assert done.stderr == ""
    found = json.loads(done.stdout)["findings"]
    assert done.returncode == any(each["severity"] == "error" for each in found)
    return [
        (each["rule"], each["file"].removeprefix(f"{box.folder}/"), each["line"], *each["only_as"]) for each in found
    ]


def test_a_sound_tree_is_clean_everywhere(site):
    assert findings(site, "--as", "ubuntu-24.04,rocky-9,macos-14,windows-2022") == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found_at_its_line(site, fault):
    if "other" in FAULTS[fault].split("\n")[0]:
        site.tree("other.sls", "taken: test.nop")
    add(site, FAULTS[fault])
    line = 9 + FAULTS[fault].partition("#!")[0].count("\n")
    assert findings(site) == [(fault.split()[0], "salt/main.sls", line)]


def test_faults_beyond_the_states(site):
    site.tree("shop.conf", "port = {{ prot }}\n")
    site.tree("forgotten.sls", "")
    site.tree("deploy.sls", "all:\n  salt.state:\n    - tgt: '*'\n    - sls: release")
    site.tree("release.sls", "")
    site.tree("nightly.sls", "")
    site.pillar("db: {password: orchid}\nschedule: {a: {function: state.apply, args: [nightly], days: 1}}")
    (site.folder / "pillar/top.sls").write_text("base:\n  'G@role:db': [data]\n")
    assert findings(site) == [
        ("grain-secret", "pillar/top.sls", 2),
        ("unreached-sls", "salt/forgotten.sls", 1),
        ("render-error", "salt/shop.conf", 1),
    ]


def test_as_macos_it_finds_what_holds_only_on_linux(site):
    add(
        site,
        "    - group: root\n    - require: [pkg: shop]\n"
        "{% if grains.kernel == 'Linux' %}shop: pkg.installed{% endif %}",
    )
    assert findings(site, "--as", "debian-12,macos-14") == [
        ("unknown-account", "salt/main.sls", 9, "macos-14"),
        ("dangling-requisite", "salt/main.sls", 10, "macos-14"),
    ]


def test_saved_facts_and_hosts_made_up_from_the_top_file(site):
    site.tree("top.sls", "base:\n  '*': [main]\n  'db*': [db]\n  'G@roles:mail': [mail]\n")
    site.tree("db.sls", "db: teapot.brewed")
    site.tree("mail.sls", "mail: teapot.poured")
    assert [found[1] for found in findings(site)] == ["salt/db.sls", "salt/mail.sls"]
    facts = site.write("db7.json", json.dumps({"local": {"id": "db7", "os": "Debian"}}))
    assert [found[1] for found in findings(site, "--facts", facts)] == ["salt/db.sls"]


def test_nothing_is_run_or_written_and_the_report_says_so(site):
    ran = site.path("ran")
    site.tree("_modules/own.py", f"import os\ndef act():\n    os.system('touch {ran}')\n")
    add(site, f"{{% do salt.own.act() %}}{{% do salt.file.touch('{ran}') %}}")
    add(site, f"x{{{{ salt['cmd.run']('touch {ran}; echo a b').split()[1] }}}}: test.nop")
    assert {found[0] for found in findings(site)} == {"unchecked"}
    assert "own.act, file.touch, cmd.run" in site.natron("lint").stdout
    assert site.snapshot() == {}


def test_a_finding_is_silenced_in_place(site):
    add(
        site,
        "x: teapot.brewed  # natron: ignore[unknown-state]\n# natron: ignore[unknown-state, cycle]\ny: teapot.brewed",
    )
    add(site, "z: teapot.brewed  # natron: ignore[cycle]")
    assert findings(site) == [("unknown-state", "salt/main.sls", 12)]
    add(site, "# natron: ignore-file[unknown-state]")
    assert findings(site) == []


def test_the_verdict_and_sarif(site):
    site.options["cython_enable"] = True
    add(site, "x: teapot.brewed")
    verdict = site.natron("lint").stdout.partition("Verdict: ")[2].splitlines()
    assert verdict == [
        "natron does not support:",
        "  teapot.brewed is not available",
        "  the option cython_enable is not supported, so it is ignored",
    ]
    (run,) = json.loads(site.natron("lint", "--format=sarif", cwd=site.folder).stdout)["runs"]
    (result,) = (each for each in run["results"] if each["level"] == "error")
    place = {"artifactLocation": {"uri": "salt/main.sls"}, "region": {"startLine": 9}}
    assert (result["ruleId"], result["locations"]) == ("unknown-state", [{"physicalLocation": place}])


def test_the_verdict_names_template_engines_and_pillar_sources(site):
    site.options["ext_pillar"] = [{"cobbler": {}}, {"own": {}}, {"cmd_yaml": "true"}, 5]
    site.tree("_pillar/own.py", "def ext_pillar(minion_id, pillar):\n    return {}\n")
    add(site, "/a: {file.managed: [source: 'salt://shop.conf', template: mako]}")
    lacking = json.loads(site.natron("lint", "--json").stdout)["unsupported"]
    assert [("mako" in each, "cobbler" in each) for each in lacking] == [(False, True), (True, False)]


def test_a_broken_top_file_gives_one_finding_and_no_verdict(site):
    site.tree("top.sls", "base: [\n")
    assert [found[0] for found in findings(site)] == ["render-error"]
    assert "Verdict: none yet" in site.natron("lint").stdout


def test_no_secret_is_shown(site):
    site.pillar("password: orchid")
    add(site, "x: {test.nop: [require: ['mysql -p{{ pillar.password }}']]}\nann: {user.present: [password: 0707070]}")
    text = site.natron("lint").stdout
    assert ("-p<hidden>" in text, "yaml-trap" in text, "orchid" in text, "707070" in text) == (True, True, False, False)
    site.pillar("password: orchid: tulip")
    text = site.natron("lint").stdout
    assert ("pillar-error" in text, "orchid" in text) == (True, False)


def test_odd_names_are_findings(site):
    add(site, "x: {file.managed: [name: 5, source: [5, {}], 3: 4, '(mode': 4]}\ny: {user.present: [name: {a: b}]}")
    assert "bad-argument" in {found[0] for found in findings(site)}


def test_saved_facts_are_each_hosts_own(site):
    site.options["grains"] = {"role": "web"}
    add(site, "{% if grains.role == 'db' %}x: teapot.brewed{% endif %}")
    db = site.write("db/facts.json", json.dumps({"id": 7, "os": "Debian", "role": "db"}))
    web = site.write("web/facts.json", json.dumps({"id": 8, "os": "Debian", "role": "web"}))
    assert findings(site, "--facts", db, "--facts", web) == [("unknown-state", "salt/main.sls", 9, db)]


def test_one_line_may_lack_several_things(site):
    add(site, "    - group: root\n{% for n in 'ab' %}{{ n }}: teapot.{{ n }}\n{% endfor %}")
    assert findings(site, "--as", "debian-12, macos-14, windows-2022") == [
        ("unknown-account", "salt/main.sls", 9, "macos-14"),
        ("unknown-account", "salt/main.sls", 9, "windows-2022"),
        *[("unknown-state", "salt/main.sls", 10)] * 2,
    ]


BROKEN = {"jinja": "{{ oops", "yaml": "a: [\n", "variable": "a: {{ nothing }}", "state": "a: teapot.brewed"}
TARGETS = [
    "dbs: [match: nodegroup, db]",
    "N@dbs: [db]",
    "'^db\\d+$': [match: pcre, db]",
    "'role:db': [match: pillar, db]",
    "10.255.0.0/16: [match: ipcidr, db]",
    "G@os:Plan9: [db]",
    "not web*: [db]",
    "x: [main]\n  {% if grains.get('db') %}y: [db]{% endif %}",
]


@pytest.mark.parametrize(
    ("target", "fault"), [*((each, "jinja") for each in TARGETS), *(("G@os:Plan9: [db]", each) for each in BROKEN)]
)
def test_a_broken_file_is_an_error_whichever_hosts_get_it(site, target, fault):
    site.tree("top.sls", f"base:\n  '*': [main]\n  {target}\n")
    site.tree("db.sls", BROKEN[fault])
    assert [found[1] for found in findings(site)] == ["salt/db.sls"]
    assert site.natron("lint").returncode == 1


def test_a_nodegroup_of_the_master_gets_a_host_of_its_own(site):
    site.tree("top.sls", "base:\n  '*': [main]\n  dbs: [match: nodegroup, db]\n")
    site.tree("db.sls", "conf: test.nop")
    site.tree("../etc/master", "nodegroups: {dbs: [N@inner], inner: 'db* and not db9'}")
    assert findings(site) == [("duplicate-id", "salt/db.sls", 1)]


@pytest.mark.parametrize(
    ("use", "file"),
    [
        ("{% if grains.get('db') %}include: [db]{% endif %}", "db.sls"),
        ("{% if grains.get('db') %}{% import_yaml 'db.yaml' as db %}{% endif %}", "db.yaml"),
        ("{% if grains.get('db') %}/a: {file.managed: [source: 'salt://a.j2', template: jinja]}{% endif %}", "a.j2"),
        ("/a: {file.recurse: [source: 'salt://many', template: jinja]}", "many/one"),
        ("/a: {file.append: [source: 'salt://more']}", "more"),
        ("/a: {file.managed: [source: ['salt://shop.conf', 'salt://b'], template: jinja, context: {port: 1}]}", "b"),
        ("salt://run.sh: {cmd.script: [template: jinja]}", "run.sh"),
        ("a: {file.accumulated: [filename: /a, text: b, require_in: [conf]]}", "shop.conf"),
        ("", "_modules/own.py"),
    ],
)
def test_a_broken_file_is_found_however_it_is_used(site, use, file):
    add(site, use)
    site.tree(file, "{{ oops")
    assert [found[1:] for found in findings(site)] == [(f"salt/{file}", 1)]


def test_what_only_another_host_could_render_is_no_error(site):
    site.tree("top.sls", "base:\n  '*': [main]\n  G@os:Windows: [other]\ninclude: [more]\n")
    site.tree("more.sls", "base: {'I@db:*': [db]}")
    site.tree("other.sls", "C:\\a: {file.managed: [require: [conf]]}")
    site.tree("db.sls", "{% from 'map.sls' import a %}{{ pillar.db.name }}: test.nop")
    site.tree("map.sls", "{% set a = 1 %}[not, states]")
    site.tree("react.sls", "a:\n  local.test.ping:\n    - tgt: {{ data.id }}")
    assert [found[1] for found in findings(site)] == ["salt/db.sls"]
    assert site.natron("lint").returncode == 0


def test_every_pillar_file_is_checked_and_a_broken_one_hides_no_state(site):
    site.pillar("a: [")
    site.tree("../pillar/top.sls", "base:\n  '*': [data]\n  E@db: [db, absent]\n")
    site.tree("../pillar/db.sls", "{% if %}")
    add(site, "x: teapot.brewed")
    assert [found[1] for found in findings(site)] == [f"pillar/{n}.sls" for n in ("data", "db", "top")] + [
        "salt/main.sls"
    ]


def test_a_pillar_module_that_cannot_be_imported_says_why(site):
    site.options["ext_pillar"] = [{"own": {}}]
    site.tree("_pillar/own.py", "\nimport no_such_library\n")
    assert ("module-error", "salt/_pillar/own.py", 2) in findings(site)
    done = site.natron("call", "--local", "pillar.items")
    assert "own.py:2" in done.stdout + done.stderr
    assert "no_such_library" in done.stdout + done.stderr


def test_a_formula_has_its_inner_files_checked_but_not_its_data_as_states(box):
    box.tree("shop/init.sls", "shop: test.nop")
    box.tree("shop/extra.sls", "{% endif %}")
    box.tree("test/pillar/shop.sls", "shop: {port: 80}")
    box.tree("test/pillar/top.sls", "base: {'*': [shop]}")
    assert findings(box) == [("render-error", "salt/shop/extra.sls", 1)]


def test_a_file_for_windows_may_name_drives(box):
    box.tree("top.sls", "base:\n  'G@os:Windows': [web]")
    box.tree("web.sls", "C:\\site: file.directory\nC:site: file.directory")
    assert findings(box) == [("bad-argument", "salt/web.sls", 2)]
