"""A master shares renders among minions, and no minion may get a value that was rendered for another."""

import gc
import os
import shutil
import subprocess
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron import config, match, render
from natron.errors import Error
from natron.remote import portable
from natron.render import filters
from natron.runtime import Session
from natron.sharing import Memo, SharingHost
from natron.util.folders import Folders

FLEET = {
    "web1": {"role": "web", "os": "Debian", "tags": ["a"], "n": 1},
    "web2": {"role": "web", "os": "Debian", "tags": ["a"], "n": True},
    "db1": {"role": "db", "os": "Rocky", "tags": ["b"], "n": 1.0, "only": "here"},
    "web3": {"n": 1, "tags": ["a"], "os": "Debian", "role": "web"},
}
INVENTORY = "".join(f"{name}: {{rack: {n}, tags: [x]}}\n" for n, name in enumerate([*FLEET, *range(300)]))


class Site:
    def __init__(self, folder):
        self.folder, self.memo, self.rendered = folder, Memo(100), []
        self.options = {"pillar_roots": {"base": [f"{folder}/pillar"]}, "file_roots": {"base": [f"{folder}/salt"]}}
        self.folders = Folders(f"{folder}/cache", f"{folder}/state")
        self.write({"pillar/top.sls": "base: {'*': [a, b]}", "pillar/a.sls": "", "pillar/b.sls": ""})

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)

    def host(self, name, shares, override={}):  # noqa: B006
        options = config.with_defaults({**self.options, "id": name, "__role": "master"})
        grains = {key: list(value) if key == "tags" else value for key, value in FLEET[name].items()}
        if shares:
            host = SharingHost(options, self.folders, self.memo, grains, override)
            host.progress.rendered = lambda file, seconds: self.rendered.append(os.path.basename(file))
            return host
        host = Session(options, self.folders).variant({}, override)
        host.grains = {**grains, "id": name}
        return host

    def pillar(self, name, shares=True, **more):
        host = self.host(name, shares, **more)
        try:
            return repr(portable(host.pillar)), sorted(host.secrets.values())
        except Error as error:
            return error.describe()

    def agrees(self):
        """Each host, twice over, gets what it would get alone."""
        alone = {name: self.pillar(name, shares=False) for name in FLEET}
        assert [{name: self.pillar(name) for name in FLEET} for _ in range(2)] == [alone, alone]
        return alone


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_hosts_that_read_the_same_values_need_one_render(site):
    site.write({"pillar/a.sls": "role: {{ grains.role }}", "pillar/b.sls": "os: {{ salt['grains.get']('kernel', 1) }}"})
    site.agrees()
    assert sorted(site.rendered) == ["a.sls", "a.sls", "b.sls", "top.sls"]


READS = """
    grains.id ; grains['n'] ; grains.get('only') ; 'only' in grains ; grains.only is defined ; grains ; grains|length
    grains.items()|list ; grains.values()|list ; grains.copy() ; dict(grains) ; dict(**grains) ; grains|reverse|list
    dict.get(grains, 'id') ; dict.items(grains)|list ; odict.get(grains, 'id') ; dict.fromkeys(grains) ; grains == {}
    '%(id)s' % grains ; '{id}'.format(**grains) ; '{id}'.format_map(grains) ; '{0[id]}'.format(grains) ; [grains]
    opts.id ; opts.get('id') ; opts.copy().id ; (opts|json|load_json).id ; salt.config.get('id') ; salt.random.seed(999)
    salt.config.option('role') ; salt.grains.items() ; salt.grains.ls() ; salt.grains.item('os') ; salt.match.glob('w*')
    salt.grains.filter_by({'Debian': 1, 'default': 2}, 'os') ; salt.match.compound('G@role:db') ; grains.pop('id')
    salt.slsutil.merge({}, grains) ; salt.slsutil.update({}, grains) ; salt.defaults.deepcopy(grains)
    salt.slsutil.serialize('json', grains) ; salt.slsutil.serialize('yaml', grains) ; grains.setdefault('only', 1)
    salt.slsutil.renderer(string='{{ grains.id }}') ; salt.cmd.run('echo ' ~ grains.id) ; salt.own.name()
    salt.slsutil.renderer(string='#!py\\ndef run(): return __grains__["id"]') ; salt.test.get_opts().id
"""


@pytest.mark.parametrize("line", READS.strip().splitlines(), ids=lambda line: line.split()[0])
def test_every_way_to_read_a_host_is_noticed(site, line):
    site.write({"salt/_modules/own.py": "def name():\n    return __opts__['id']\n"})
    for expression in line.split(" ; "):
        site.write({"pillar/a.sls": "x: {{ (%s)|string|json }}" % expression})  # noqa: UP031
        assert all(isinstance(each, tuple) for each in site.agrees().values()), expression


@pytest.mark.slow
def test_every_filter_gives_what_it_gives_alone(site):
    import jinja2

    names = {*filters.filters(site.host("web1", False)), *jinja2.Environment().filters} - filters.VARYING

    def text(name, shares, template):
        host = site.host(name, shares, override={"me": name, "many": {"a": "x" * 50, "b": "y" * 50}})
        source = render.Source("<test>", host.tree, "base", text=template)
        _ = host.pillar
        try:
            return host.sharing.recall(template, lambda: render.template(host, source))
        except Error:
            return None

    for template in (f"{{{{ {what}|{name} }}}}" for name in sorted(names) for what in ("grains", "pillar")):
        for name in ("web1", "db1"):
            alone = text(name, False, template)
            assert " at 0x" in str(alone) or text(name, True, template) == alone, template


@pytest.mark.parametrize(
    "change",
    [
        "grains.update(role='x')",
        "grains.tags.append('x')",
        "pillar.update(role='x')",
        "salt.grains.get('tags').append('x')",
        "salt.slsutil.update(grains, {'role': 'x'})",
    ],
)
def test_what_a_template_changes_in_its_host_is_changed_for_each(site, change):
    site.write({"pillar/a.sls": "{%% do %s %%}" % change})  # noqa: UP031
    site.write({"pillar/b.sls": "b: {{ [grains.role, grains.tags, pillar.get('role')]|json }}"})
    assert all("x" in pillar for pillar, _ in site.agrees().values())


@pytest.mark.parametrize("varying", ["32|random_str", "range(10**9)|random", "salt.random.get_str()", "lipsum()"])
def test_chance_is_not_shared(site, varying):
    site.write({"pillar/a.sls": "x: {{ %s|md5|json }}" % f"({varying.replace('10**9', '99999')})"})  # noqa: UP031
    assert len({site.pillar(name)[0] for name in FLEET}) > 2


def test_a_change_that_keeps_size_and_time_is_seen(site):
    site.write({"pillar/a.sls": "{% import_yaml 'd.yaml' as d %}x: {{ d.v }}", "pillar/d.yaml": "v: 1"})
    site.agrees()
    before = (site.folder / "pillar/d.yaml").stat()
    site.write({"pillar/d.yaml": "v: 2"})
    os.utime(site.folder / "pillar/d.yaml", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert site.agrees()["web1"][0] == "{'x': 2}"


def test_a_file_or_a_module_that_appears_is_seen(site):
    site.write({"pillar/a.sls": "{% include 'more.yaml' ignore missing %}\nos: {{ salt.grains.get('os') }}"})
    site.agrees()
    site.write({"pillar/more.yaml": "more: 1"})
    assert "more" in site.agrees()["web1"][0]
    site.write({"salt/_modules/grains.py": "def get(key):\n    return 'own'\n"})
    assert "own" in site.agrees()["web1"][0]


def test_secrets_and_errors_reach_every_host(site):
    site.write({"pillar/a.sls": "{% set c = {'password': 'hunter22'} %}x: {{ c.password|md5 }}"})
    assert all(len(secrets) == 2 for _, secrets in site.agrees().values())
    site.write({"pillar/top.sls": "base: {'*': [[a]]}"})
    assert all("not a list" in each for each in site.agrees().values())


def test_an_override_is_its_hosts_alone(site):
    site.write({"pillar/a.sls": "x: {{ pillar.get('given', 'none') }}\ny: {{ pillar|json }}"})
    for override in ({}, {"given": 1}, {}, {"given": 2}):
        assert site.pillar("web1", override=override) == site.pillar("web1", shares=False, override=override)


def test_what_a_template_changes_in_an_inventory_stays_its_own(site):
    changes = "{% do inv.db1.tags.append(grains.id) %}{% do inv.pop(grains.role ~ 1) %}{% do inv[7].update(a=1) %}"
    imported, shown = "{% import_yaml 'inv.yaml' as inv %}", "{{ [inv.get('db1'), inv[7], inv|length, grains.id] }}"
    site.write({"pillar/inv.yaml": INVENTORY, "pillar/b.sls": f"{imported}b: {shown}\nall: {{{{ inv|yaml }}}}"})
    site.write(
        {"pillar/a.sls": f"{imported}{changes}{imported.replace('as inv', 'as two')}a: {shown}\nc: {{{{ two }}}}"}
    )
    assert "'b': [{'rack': 2, 'tags': ['x']}" in site.agrees()["web2"][0]


def test_an_inventory_is_not_copied_for_each_host(site, monkeypatch):
    site.write({"pillar/inv.yaml": INVENTORY, "pillar/a.sls": "{% import_yaml 'inv.yaml' as i %}{{ i[grains.id] }}"})
    parsed, as_yaml = [], render.Text.as_yaml
    monkeypatch.setattr(render.Text, "as_yaml", lambda text, cache: parsed.append(text.text) or as_yaml(text, cache))
    assert [site.pillar(name)[0][:10] for name in FLEET] == [f"{{'rack': {n}" for n in range(4)]
    assert sum(len(text) > 1000 for text in parsed) == 1


@pytest.mark.slow
def test_a_message_is_decrypted_once_and_not_after_its_key_has_gone(site, tmp_path_factory, monkeypatch):
    keys = tmp_path_factory.mktemp("k")
    gpg = ["gpg", "--homedir", str(keys), "--batch", "--quiet"]
    try:
        subprocess.run([*gpg, "--passphrase", "", "--quick-gen-key", "k", "future-default"], check=True)
        armour = subprocess.run([*gpg, "-ear", "k"], input=b"s3cret-value", capture_output=True, check=True).stdout
        site.options["gpg_keydir"] = str(keys)
        site.write({"pillar/a.sls": f"#!jinja|yaml|gpg\n{{{{ grains.id }}}}: {armour.decode()!r}".replace("'", '"')})
        started, run = [], Session.run
        monkeypatch.setattr(Session, "run", lambda host, argv, **how: started.append(argv) or run(host, argv, **how))
        assert [site.pillar(name) for name in FLEET] == [(repr({n: "s3cret-value"}), ["s3cret-value"]) for n in FLEET]
        assert [argv[0] for argv in started].count("gpg") == 1
        shutil.rmtree(keys / "private-keys-v1.d")
        assert "cannot decrypt" in site.pillar("web1")
    finally:
        subprocess.run(["gpgconf", "--homedir", str(keys), "--kill", "all"], check=False)


WORDS = st.lists(st.sampled_from([*"ab1*?,. ()[]", "L@", "G@", "not", "or"]), max_size=5).map("".join)


@given(st.lists(st.tuples(WORDS, st.sampled_from(["compound", "glob", "list", "pcre"]))), st.text("ab1.", max_size=3))
def test_the_index_leaves_out_no_target_that_matches_or_is_bad(targets, host_id):
    def counts(target):
        try:
            return match.matches(*target, match.Subject(host_id, {}, {}))
        except match.BadTarget:
            return True

    candidates = match.Index((*target, target) for target in targets).candidates(host_id)
    assert list(filter(counts, candidates)) == list(filter(counts, targets))


def test_a_kept_render_does_not_keep_its_host(tmp_path):
    (site := Site(tmp_path)).write({"pillar/a.sls": "password: {{ grains.id }}"})
    host = site.host("web1", shares=True)
    assert host.pillar == {"password": "web1"}
    kept, host = weakref.ref(host), None
    gc.collect()
    assert kept() is None
