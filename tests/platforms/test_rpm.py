import pytest
from platforms.daemons import sh
from platforms.life_cycle import check_packages

from natron.drivers.packages.versions import compare_rpm

pytestmark = pytest.mark.bed("with-packages", "rpm", "createrepo-c", "dnf", "zypper", "--")


@pytest.fixture(scope="module", autouse=True)
def repository():
    sh("""
        mkdir -p /srv/repo /etc/dnf/vars && cd /srv/repo
        echo '%_dbpath /var/lib/rpm' >~/.rpmmacros
        echo 9 >/etc/dnf/vars/releasever
        for version in 1.9 1.10; do
            printf '%s\\n' Name:tiny Version:$version Release:1 Summary:t License:MIT BuildArch:noarch \\
                %description %files >tiny.spec
            rpmbuild --quiet -bb -D "_rpmdir $PWD" tiny.spec
        done
        createrepo_c -q .
        sed s/1.10/2.0/ tiny.spec >low.spec && rpmbuild --quiet -bb -D '_rpmdir /srv/low' low.spec
        createrepo_c -q /srv/low
        # zypper fails when it removes a system's last package.
        sed s/tiny/base/ tiny.spec >base.spec && rpmbuild --quiet -bb -D '_rpmdir /tmp' base.spec
        rpm -i /tmp/noarch/base-*.rpm
    """)


@pytest.mark.parametrize("provider", ["yumpkg", "zypperpkg"])
def test_repositories_and_packages(box, provider):
    box.options["providers"] = {"pkg": provider}
    box.converges("pkgrepo.managed", name="local", humanname="Local", baseurl="file:///srv/repo", gpgcheck=False)
    box.converges("pkgrepo.managed", name="low", baseurl="file:///srv/low", gpgcheck=False, priority=120)
    check_packages(box, "1.9-1", "1.10-1")
    box.converges("pkgrepo.managed", name="low", baseurl="file:///srv/gone", skip_if_unavailable=True)
    assert "could not refresh" in box.state("pkg.latest", name="tiny")["comment"]
    box.converges("pkgrepo.absent", name="low")
    box.converges(
        "pkg.installed", name="files", sources=[{"tiny": "/srv/repo/noarch/tiny-1.9-1.noarch.rpm"}], skip_verify=True
    )
    if provider == "zypperpkg":
        box.converges("pkg.held", name="tiny")
        assert "held" in box.state("pkg.latest", name="tiny")["comment"]
        box.converges("pkg.unheld", name="tiny")
    box.converges("pkg.purged", name="tiny")
    changed = box.converges("pkgrepo.managed", name="local", enabled=False)
    assert changed["changes"] == {"enabled": {"old": "1", "new": "0"}}
    box.converges("pkgrepo.absent", name="local")


def test_versions_compare_as_rpm_compares_them():
    versions = ["1", "1.0", "1.00", "1.0a", "1.0.a", "1.0~rc1", "1.0^git1", "1.0.1", "1_0", "a", "1.10", "1.9", "1~~"]
    pairs = [(a, b) for a in versions for b in versions]
    script = " ".join(f"print(rpm.vercmp('{a}', '{b}') .. ' ')" for a, b in pairs)
    assert [compare_rpm(a, b) for a, b in pairs] == [int(word) for word in sh(f'rpm -E "%{{lua: {script}}}"').split()]
