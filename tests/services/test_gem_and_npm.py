"""gem and npm, with packages that the tests make."""

import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.bed("with-packages", "ruby", "--")


def test_gem(box, monkeypatch):
    monkeypatch.chdir(box.work)  # gem looks here before it asks a source.
    box.write("a.gemspec", 'Gem::Specification.new("tulip", "1.2") { |s| s.summary = "a"; s.authors = ["a"] }')
    subprocess.run(["gem", "build", "a.gemspec"], check=True, capture_output=True)
    monkeypatch.setenv("GEMRC", box.write("gemrc", "install: --local"))
    box.converges("gem.installed", name="tulip", version=">= 1.1")
    assert box.call("gem.list", "tul") == {"tulip": ["1.2"]}
    assert box.state("gem.installed", name="tulip", version="2", test=True)["result"] is None
    box.converges("gem.removed", name="tulip")


def test_the_functions_of_gem(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.folder))
    box.write("../.gemrc", ":sources: []")
    box.write("a.gemspec", 'Gem::Specification.new("orchid", ENV["V"]) { |s| s.summary = "a"; s.authors = ["a"] }')
    box.check(r"""
        $ mkdir -p hub/gems; for V in 1 2; do V=$V gem build a.gemspec -o hub/gems/orchid-$V.gem; done
        $ gem generate_index -d hub
        gem.version => ~ ^\d+\.\d
        state gem.sources_add name=file://$W/hub/
        gem.sources_list => [file://$W/hub/]
        gem.install orchid version=1
        gem.list_upgrades => {orchid: '2'}
        gem.update orchid
        gem.list orchid => {orchid: ['2', '1']}
        gem.uninstall orchid
        gem.list orchid => {}
        state gem.sources_remove name=file://$W/hub/
        gem.sources_list => []
    """)
    box.script("gem", 'echo "$@"')  # Debian's refuses to update itself
    box.check("gem.update_system 3.5.1 => ~ ^update --system 3.5.1$")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm(box, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    box.write("tulip/package.json", json.dumps({"name": "tulip", "version": "1.2.0"}))
    box.write("app/package.json", json.dumps({"dependencies": {"tulip": "file:../tulip"}}))
    app = box.path("app")
    box.converges("npm.bootstrap", name=app)
    results = [
        box.state("npm.installed", name=f"tulip@{v}", dir=app, test=True)["result"] for v in ("1.2.0", "^1", "2")
    ]
    assert results == [True, True, None]
    box.converges("npm.removed", name="tulip", dir=app)
    assert box.state("npm.installed", name=box.path("tulip"), dir=app)["changes"]["new"] == [box.path("tulip")]
    assert box.call("npm.list", dir=app)["tulip"]["version"] == "1.2.0"
    monkeypatch.setenv("npm_config_cache", box.path("cache"))
    box.check("""
        npm.uninstall tulip dir=$W/app => true
        $ test ! -e app/node_modules/tulip; tar -czf tulip.tgz tulip
        npm.install $W/tulip.tgz dir=$W/app => {added: 1, ...}
        npm.cache_path => $W/cache
        npm.cache_list => [~ tulip, ...]
        state npm.cache_cleaned name=all force=True => {changes: {all: Removed}, ...}
        $ test ! -e cache/_cacache; mkdir cache/_cacache
        npm.cache_clean force=True => true
        $ test ! -e cache/_cacache
    """)
