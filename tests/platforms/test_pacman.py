from pathlib import Path

import pytest
from platforms.daemons import sh

from natron.drivers.packages.versions import compare_pacman
from natron.host import Host

pytestmark = pytest.mark.bed("with-packages", "pacman-package-manager", "makepkg", "libarchive-tools", "--")


def test_packages(box, monkeypatch):
    sh("""
        install -do nobody /srv/arch && cd /srv/arch
        for version in 1 2; do
            printf '%s\\n' pkgname=tiny pkgver=$version pkgrel=1 'arch=(any)' \\
                'package() { touch "$pkgdir/tiny"; }' >PKGBUILD
            runuser -u nobody makepkg
        done
        repo-add -q test.db.tar.gz tiny-2-*.pkg.tar.gz
        printf '[options]\\nSigLevel = Never\\n[test]\\nServer = file:///srv/arch\\n' >/etc/pacman.conf
    """)
    box.options["providers"] = {"pkg": "pacmanpkg"}
    assert box.state("pkg.installed", name="nt-nowhere")["result"] is False
    box.converges("pkg.installed", name="files", sources=[{"tiny": "/srv/arch/tiny-1-1-any.pkg.tar.gz"}])
    assert (box.call("pkg.owner", "/tiny"), box.call("pkg.list_upgrades")) == ("tiny", {"tiny": "2-1"})
    assert box.converges("pkg.latest", name="tiny")["changes"] == {"tiny": {"old": "1-1", "new": "2-1"}}
    assert "2-1" in box.state("pkg.installed", name="tiny", version="1-1")["comment"]
    box.converges("pkg.removed", name="tiny")

    lock = Path("/var/lib/pacman/db.lck")
    lock.touch()
    monkeypatch.setattr(Host, "warn", lambda host, waiting: lock.unlink(missing_ok=True))
    assert box.state("pkg.installed", name="tiny")["changes"] == {"tiny": {"old": "", "new": "2-1"}}


def test_an_install_is_never_a_partial_upgrade(box):
    def publish(name, version, needs=""):
        sh(f"""
            mkdir -p /srv/rolling && cd /srv/rolling
            printf '%s\\n' 'pkgname = {name}' 'pkgver = {version}-1' 'arch = any' '{needs}' >.PKGINFO
            tar czf {name}-{version}-1-any.pkg.tar.gz .PKGINFO
            repo-add -q rolling.db.tar.gz {name}-{version}-*.pkg.tar.gz
            touch -d '{version} hours' rolling.db.tar.gz
            printf '[options]\\nSigLevel = Never\\n[rolling]\\nServer = file://%s\\n' $PWD >/etc/pacman.conf
        """)

    box.options["providers"] = {"pkg": "pacmanpkg"}
    for name in ("lib", "user", "spare"):
        publish(name, 1)
    box.converges("pkg.installed", name="first", pkgs=["lib", "user"])
    for name, needs in (("lib", ""), ("user", ""), ("app", "depend = lib=2")):
        publish(name, 2, needs)

    assert box.state("pkg.latest", name="lib", test=True)["result"] is None
    assert sh("pacman -Qu || true") == ""
    assert list(box.converges("pkg.installed", name="spare")["changes"]) == ["spare"]
    assert "partial upgrade" in box.state("pkg.installed", name="app", sysupgrade=False)["comment"]
    assert sorted(box.converges("pkg.installed", name="app")["changes"]) == ["app", "lib", "user"]


def test_versions_compare_as_vercmp_compares_them():
    versions = ["1.0a", "1.0b", "1.0rc1", "1.0", "1.0.a", "1.0.1", "1.0-2", "1.0-10", "1:0.1", "1.10", "1.9"]
    pairs = [(a, b) for a in versions for b in versions]
    answers = sh("; ".join(f"vercmp {a} {b}" for a, b in pairs)).split()
    assert [compare_pacman(a, b) for a, b in pairs] == [int(word) for word in answers]
