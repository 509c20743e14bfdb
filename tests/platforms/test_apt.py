import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from platforms.daemons import sh
from platforms.life_cycle import check_packages

from natron.drivers.packages import apt
from natron.host import Host
from natron.host.files import Files

pytestmark = pytest.mark.bed("sandbox")

SOURCES = Path("/etc/apt/sources.list.d")


@pytest.fixture(scope="module", autouse=True)
def repository():
    sh("""
        deb() {
            mkdir -p /tmp/$1$2/DEBIAN
            printf '%s\\n' "Package: $1" "Version: $2" 'Architecture: all' 'Maintainer: n <n@example.com>' \\
                'Description: test' "Provides: $1-virtual" "$3" >/tmp/$1$2/DEBIAN/control
            dpkg-deb -Znone -b /tmp/$1$2 /srv/repo/$1_$2.deb
        }
        mkdir -p /srv/repo /tmp/nt-tool1/{opt/tool,etc/profile.d} && cd /srv/repo
        printf '#!/bin/sh\\necho from the package\\n' >/tmp/nt-tool1/opt/tool/nt-tool
        chmod +x /tmp/nt-tool1/opt/tool/nt-tool
        echo 'PATH=$PATH:/opt/tool' >/tmp/nt-tool1/etc/profile.d/nt-tool.sh
        deb tiny 1.9-1; deb tiny 1.10-1; deb nt-tool 1; deb nt-one 1; deb nt-two 1
        mkdir -p /tmp/nt-cut1/DEBIAN
        for script in preinst postinst; do
            printf '#!/bin/sh\\n[ ! -e /tmp/kill-%s ] || kill -9 $PPID\\n' $script >/tmp/nt-cut1/DEBIAN/$script
            chmod +x /tmp/nt-cut1/DEBIAN/$script
        done
        deb nt-cut 1 'Depends: nt-one'
        dpkg-scanpackages -m . >Packages
        rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/*
        echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
    """)


def test_life_cycle(box):
    check_packages(box, "1.9-1", "1.10-1")


def test_the_functions(box):
    lists = box.call("pkg.refresh_db")
    assert lists
    assert all(re.fullmatch(r"\w+:\S+ .*(Release|Packages|Translation-\w+)", name) for name in lists)
    box.check("""
        pkg.available_version tiny refresh=False => 1.10-1
        pkg.install tiny version=1.9-1
        pkg.upgrade_available tiny refresh=False => true
        pkg.info_installed tiny => {tiny: {version: 1.9-1, description: test, ...}}
        pkg.file_dict dash none => {errors: [No package none installed], packages: {dash: [~ bin/dash$, ...]}}
        pkg.hold tiny
        pkg.list_holds => [tiny]
        pkg.unhold tiny
        $ apt-mark showhold | wc -l; apt-mark auto tiny >/dev/null => 0
        pkg.autoremove list_only=True => [tiny, ...]
        pkg.autoremove => {tiny: {old: 1.9-1, new: ''}, ...}
        pkg.mod_repo 'deb file:/srv/more ./' file=/etc/apt/sources.list.d/more.list refresh=False
        $ cat /etc/apt/sources.list.d/more.list => deb file:/srv/more ./
        pkg.get_repo 'deb file:/srv/more ./' => {file: /etc/apt/sources.list.d/more.list, ...}
        pkg.del_repo 'deb file:/srv/more ./'
        pkg.get_repo 'deb file:/srv/more ./' => {}
    """)
    assert box.call("pkg.normalize_name", f"tiny:{sh('dpkg --print-architecture').strip()}") == "tiny"


def test_the_next_state_finds_what_a_package_installed(box):
    results = box.apply("nt-tool: pkg.installed\nuse: {cmd.run: [name: nt-tool]}")
    assert results["use"]["changes"]["stdout"] == "from the package"


def test_present_packages_cost_one_read_of_the_database_whatever_else_changes(box, monkeypatch):
    names = list(box.call("pkg.list_pkgs"))[:50]
    reads, parse = [], apt.parse_status
    monkeypatch.setattr(apt, "parse_status", lambda text: reads.extend(text[:1]) or parse(text))
    monkeypatch.setattr(subprocess, "Popen", None)
    results = box.apply("".join(f"{name}: pkg.installed\nafter-{name}: test.succeed_with_changes\n" for name in names))
    assert [results[name]["result"] for name in names] == [True] * 50
    assert len(reads) == 1


def test_a_lock_is_waited_for_but_not_for_ever(box, monkeypatch):
    hold = "import fcntl; f = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        box.options["pkg_lock_timeout"] = 0
        assert "pkg_lock_timeout" in box.state("pkg.installed", name="tiny")["comment"]
        box.options["pkg_lock_timeout"] = 60
        monkeypatch.setattr(Host, "warn", lambda host, waiting: holder.kill())
        assert box.state("pkg.installed", name="tiny")["result"] is True


def test_aggregated_states_share_a_transaction(box):
    results = box.apply("nt-one: {pkg.installed: [aggregate: true]}\nnt-two: pkg.installed")
    assert (sorted(results["nt-one"]["changes"]), results["nt-two"]["changes"]) == (["nt-one", "nt-two"], {})


def test_a_virtual_name_is_explained_or_resolved(box):
    assert "resolve_capabilities" in box.state("pkg.installed", name="nt-one-virtual")["comment"]
    assert box.state("pkg.installed", name="nt-one-virtual", resolve_capabilities=True)["result"] is True


@pytest.mark.parametrize("name", ["--purge", "nt-one-", "nt-o.*"])
def test_a_name_is_never_an_option_or_a_pattern(box, name):
    box.call("pkg.install", "nt-one")
    assert box.state("pkg.installed", name=name)["result"] is False
    assert box.call("pkg.version", "nt-one") == "1"


@pytest.mark.parametrize(("version", "priority"), [("1.10-1", -1), ("1.10-1", 100), ("1.9-1", 990)])
def test_a_range_of_versions_heeds_apts_preferences(box, version, priority):
    pin = Path("/etc/apt/preferences.d/tiny")
    pin.write_text(f"Package: tiny\nPin: version {version}\nPin-Priority: {priority}\n")
    try:
        box.call("pkg.remove", "tiny")
        assert box.converges("pkg.installed", name="tiny", version=">=1")["changes"]["tiny"]["new"] == "1.9-1"
        assert box.state("pkg.latest", name="tiny")["changes"] == {}
        assert box.state("pkg.installed", name="tiny", version="1.10-1")["result"] is (priority > 0)
    finally:
        pin.unlink()


def cut_short(script):
    """Have dpkg killed in one of the scripts of the package nt-cut."""
    sh("touch /tmp/kill-" + script + "; apt-get -qq update; ! apt-get -qq install nt-cut; rm /tmp/kill-*")
    assert "nt-cut" in sh("dpkg --audit")


@pytest.mark.parametrize("script", ["preinst", "postinst"])
def test_an_install_that_was_cut_short_blocks_nothing_and_counts_as_neither_done_nor_undone(box, script):
    box.call("pkg.purge", "nt-two,nt-one")
    for state, name in [("installed", "nt-cut"), ("purged", "nt-cut"), ("installed", "nt-two")]:
        cut_short(script)
        box.converges(f"pkg.{state}", name=name)
        assert (box.call("pkg.version", name) == "1") is (state == "installed")
        box.call("pkg.purge", "nt-cut,nt-one")
        assert sh("dpkg --audit; ls /var/lib/dpkg/updates") == ""


def test_an_unreachable_repository_is_not_refreshed(box):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        line = f"deb http://127.0.0.1:{closed.getsockname()[1]}/apt stable main"
        Path("/etc/apt/apt.conf.d/once").write_text('Acquire::Retries "0";')
        try:
            for _ in range(2):
                assert box.state("pkgrepo.managed", name=line, file=str(SOURCES / "gone.list"))["result"] is False
                assert "could not refresh" in box.state("pkg.latest", name="tiny", cache_valid_time=999)["comment"]
            box.call("pkg.remove", "tiny")
            box.converges("pkg.installed", name="tiny")
        finally:
            (SOURCES / "gone.list").unlink()


KEYED = """\
# The vendor's
X-Repolib-Name: Vendor
Types: deb deb-src
URIs: http://v.example.com
Suites: stable
# testing
 beta
Components: main
Languages: de
Signed-By:
 -----BEGIN PGP PUBLIC KEY BLOCK-----
 Comment: a, b
 .
 mDMEY865UxYJKwYBBAHaRw8BAQdAd7Z0srwuhlB6JKFkcf4HU4SSS/xcRfwEQWzr
 -----END PGP PUBLIC KEY BLOCK-----
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_of_a_stanza_keeps_its_key_and_all_else(box, newline):
    file, other = SOURCES / "keyed.sources", "\n\nTypes: deb\nURIs:   http://w.example.com\nSuites: ./"
    single = KEYED.replace(" deb-src", "").replace(" beta\n", "")
    edit = {"name": "deb [arch=amd64] http://v.example.com stable main extra", "refresh": False}
    try:
        file.write_bytes((single + other).replace("\n", newline).encode())
        box.converges("pkgrepo.managed", **edit)
        wanted = single.replace(": main", ": main extra") + "Architectures: amd64\n" + other
        assert file.read_bytes().decode() == wanted.replace("\n", newline)
        assert "inline" in box.state("pkgrepo.managed", file=str(SOURCES / "keyed.list"), **edit)["comment"]

        file.write_bytes(KEYED.replace("\n", newline).encode())
        targets = "apt-get indextargets --no-release-info --format '$(URI)' | sort"
        before = sh(targets).split()
        box.converges("pkgrepo.absent", name="deb http://v.example.com beta main")
        assert sh(targets).split() == [uri for uri in before if "/beta/" not in uri or "/source/" in uri]
        assert file.read_text().count(KEYED.partition("Components")[2]) == 2
    finally:
        file.unlink()


def test_a_key_is_not_fetched_in_the_clear(box):
    outcome = box.state("pkgrepo.managed", name="deb file:/srv/none ./", key_url="http://example.com/key", test=True)
    assert "allow_insecure_key" in outcome["comment"]


def test_a_source_in_a_stanza_is_found_and_removed_alone(box):
    file = SOURCES / "mixed.sources"
    file.write_text("Types: deb\nURIs: http://a.example.com\nSuites: stable testing\nComponents: main\n")
    assert box.state("pkgrepo.managed", name="deb http://a.example.com/ stable main")["changes"] == {}
    box.converges("pkgrepo.absent", name="deb http://a.example.com testing main")
    assert file.read_text() == "Types: deb\nURIs: http://a.example.com\nSuites: stable\nComponents: main\n"
    box.converges("pkgrepo.absent", name="deb http://a.example.com stable main")
    assert not file.exists()


@pytest.mark.parametrize("suffix", ["gpg", "asc"])
def test_apt_accepts_a_repository_by_the_key_that_came_with_it(box, suffix):
    key = sh(f"""
        export GNUPGHOME=$(mktemp -d); mkdir /srv/{suffix}; cd /srv/{suffix}; : >Packages
        gpg -q --batch --passphrase '' --quick-gen-key vendor@example.com ed25519
        printf 'Date: %s\\nSHA256:\\n %s 0 Packages\\n' "$(date -Ru)" $(sha256sum <Packages | cut -c-64) |
            gpg --clearsign >InRelease
        gpg {"--armor" if suffix == "gpg" else ""} --export >key; echo $PWD/key
    """).strip()
    line = f"deb [signed-by=/etc/apt/keyrings/vendor.{suffix}] file:/srv/{suffix} ./"
    arguments = {"name": line, "file": str(SOURCES / "vendor.list"), "clean_file": True}
    assert "OpenPGP" in box.state("pkgrepo.managed", key_text="<html>", **arguments)["comment"]
    box.converges("pkgrepo.managed", key_url=key, **arguments)
    assert (SOURCES / "vendor.list").read_text() == f"{line}\n"


def test_a_key_is_trusted_and_removed_by_its_id(box):
    keyid = sh("""
        export GNUPGHOME=$(mktemp -d)
        gpg -q --batch --passphrase '' --quick-gen-key other@example.com ed25519
        gpg --armor --export >/srv/other.asc
        gpg --with-colons --list-keys | grep ^pub | cut -d: -f5
    """).strip()
    before = sh("ls /etc/apt/trusted.gpg.d")
    box.call("pkg.add_repo_key", "/srv/other.asc")
    assert sh("ls /etc/apt/trusted.gpg.d") != before
    box.call("pkg.del_repo_key", keyid=keyid)
    assert sh("ls /etc/apt/trusted.gpg.d") == before


def test_a_package_is_downloaded_and_a_damaged_one_is_installed_again(box):
    sh("sed -i s/file:/copy:/ /etc/apt/sources.list; rm /etc/apt/sources.list.d/*")
    box.converges("pkg.downloaded", name="tiny", version="1.9-1")
    box.call("pkg.install", "nt-tool")
    sh("echo damage >>/opt/tool/nt-tool")
    box.converges("pkg.installed", name="nt-tool", pkg_verify=True)
    assert "damage" not in sh("cat /opt/tool/nt-tool")


def test_many_packages_that_are_present_cost_one_read_of_the_database(box, monkeypatch):
    names, reads, text = list(box.call("pkg.list_pkgs"))[:200], [], Files.text
    monkeypatch.setattr(Files, "text", lambda files, path: reads.append(path) or text(files, path))
    monkeypatch.setattr("natron.host.process.run", lambda *_, **__: pytest.fail("a program was started"))
    outcomes = box.apply("".join(f"'{name}': pkg.installed\n" for name in names))
    assert [(each["result"], each["changes"]) for each in outcomes.values()] == [(True, {})] * len(names)
    assert reads.count("/var/lib/dpkg/status") == 1


def test_a_source_is_told_from_its_neighbours(box):
    line, folder = "file:/twins s main", "/etc/apt/sources.list.d"
    box.check(f"""
        $ printf 'deb [arch=%s] {line}\\n' amd64 i386 >{folder}/twins.list
        state pkgrepo.managed name='deb [arch=i386] {line}' refresh=False => {{result: true, changes: {{}}, ...}}
        converges pkgrepo.managed name='deb [arch=i386] {line}' refresh=False disabled=True
        $ cat {folder}/twins.list => deb [arch=amd64] {line} # deb [arch=i386] {line}
        $ printf 'deb {line}\\n%.0s' 1 2 >{folder}/twins.list
        converges pkgrepo.managed name='deb {line}' refresh=False disabled=True
        $ echo deb {line} contrib >{folder}/twins.list
        state pkgrepo.managed name='deb {line}' refresh=False comps=null => {{result: true, changes: {{}}, ...}}
        state pkgrepo.managed name='deb {line}' refresh=False dist='"None"' => {{result: false, changes: {{}}, ...}}
        state pkgrepo.managed name='deb {line}' refresh=False comps=[a,null] => {{result: false, changes: {{}}, ...}}
        $ rm {folder}/twins.list
        $ printf 'Types: deb\\nURIs: file:/twins\\nSuites: s\\nComponents: main\\nPDiffs: no' >{folder}/twins.sources
        converges pkgrepo.managed name='deb {line}' refresh=False file={folder}/twins.list
        $ rm {folder}/twins.list
    """)


def test_a_list_answers_a_question_with_several_choices(box):
    box.converges("debconf.set", name="demo", data={"demo/colours": {"type": "multiselect", "value": ["red", "blue"]}})
    box.check("$ debconf-show demo => * demo/colours: red, blue")
