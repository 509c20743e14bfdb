"""The formats that the system modules read: fstab, mountinfo, requirements, hosts files and alternatives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import Specifier

from natron.drivers import alternatives, mounts, requirements
from natron.drivers.mounts import fstab
from natron.drivers.mounts.fstab import Entry
from natron.errors import Error

fields = st.text(' \t\n\\#/a0,="é', min_size=1, max_size=8)
versions = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["1.0", "1.0.0", "1.1", "1.10", "2.0", "1.0.1", "1!0.5"]),
    st.sampled_from(["", "", "a1", "rc2"]),
    st.sampled_from(["", "", ".post1"]),
    st.sampled_from(["", "", ".dev3"]),
)


@given(st.builds(Entry, *[fields.filter(lambda field: field.strip() and not field.endswith("\n"))] * 6))
def test_an_entry_of_fstab_reads_back(entry):
    assert fstab.entries(f"# a comment\n{entry.line()}\n") == [entry]


@given(st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "~="]), versions, versions)
def test_versions_compare_as_in_packaging(comparison, bound, installed):
    expected = Specifier(comparison + bound).contains(installed, prereleases=True)
    assert requirements.allows(comparison, bound, installed) == expected


@pytest.mark.parametrize(
    ("text", "name", "met"),
    [
        ("Zope.Interface >= 1.6, < 2", "zope-interface", True),
        ("zope_interface[test]==1.*", "zope-interface", True),
        ("zope-interface (>2); os_name == 'posix'", "zope-interface", False),
        ("git+https://example.com/z.git@v1#egg=zope.interface", "zope-interface", True),
        ("zope.interface @ https://example.com/z.zip", "zope-interface", True),
        ("/srv/zope_interface-1.8-py3-none-any.whl", "zope-interface", False),
        ("git+ssh://git@example.com/z.git", None, False),
    ],
)
def test_requirements(text, name, met):
    requirement = requirements.Requirement.read(text)
    assert (requirement.name, requirement.met_by({"zope-interface": "1.7+local"})) == (name, met)


def test_commas_between_requirements():
    assert requirements.split("a>=1, <2,b[x,y], c") == ["a>=1, <2", "b[x,y]", "c"]
    with pytest.raises(Error, match="not a requirement"):
        requirements.Requirement.read("django = 4")


def test_fstab_keeps_all_else(box):
    before = "# root\r\nUUID=1 / ext4 errors=remount-ro 0 1\r\n\r\n/dev/old  /srv/  ext4  ro,noatime # data\r\n"
    config = box.write("fstab", before)
    assert box.call("mount.set_fstab", "/srv", "/dev/old", "ext4", "noatime,ro", config=config) == "present"
    assert box.call("mount.set_fstab", "/srv", "/dev/new", "xfs", config=config) == "change"
    assert box.call("mount.set_fstab", "/my files", "/dev/new", "none", "bind", config=config) == "new"
    assert list(box.call("mount.fstab", config)) == ["/", "/srv", "/my files"]
    box.call("mount.rm_fstab", "/my files", "/dev/new", config)
    assert box.read("fstab") == before.partition("/dev/old")[0] + "/dev/new\t\t/srv\txfs\tdefaults\t0 0\r\n"


def test_an_option_that_the_kernel_rewrites_remounts_only_once():
    nfs = mounts.Mounted("1", "0", "0", "9", "/", ["rw", "noatime"], "nfs4", "s:/x", ["vers=4.2", "rsize=32768"])
    wanted = ["vers=4", "rsize=65535", "noatime", "_netdev", "x-systemd.automount"]
    assert mounts.lacking(nfs, wanted, []) == ["vers=4", "rsize=65535"]
    assert mounts.lacking(nfs, wanted, wanted) == []
    assert mounts.lacking(nfs, ["rw", "ro"], ["rw", "ro"]) == ["ro"]


def test_red_hats_record_of_alternatives():
    group = alternatives.parse(
        "manual\n/usr/bin/java\nkeytool\n/usr/bin/keytool\n\n/jre/java\n@jre.x86_64@1700\n/jre/kt\n"
    )
    assert group == (
        False,
        "/usr/bin/java",
        {"/jre/java": 1700},
        {"/jre/java": ["--slave", "/usr/bin/keytool", "keytool", "/jre/kt"]},
    )


def test_hosts_files(box):
    path = box.write("hosts", "# lab a\n10.0.0.1 a b # old\n10.0.0.2 a")
    box.call("dnsutil.hosts_append", path, "10.0.0.1", "b,c")
    box.call("dnsutil.hosts_remove", path, "a")
    assert box.read("hosts") == "# lab a\n10.0.0.1 b # old\n10.0.0.1 c\n"
    assert box.call("dnsutil.parse_hosts", path) == {"10.0.0.1": ["b", "c"]}


def test_arithmetic(box):
    assert box.call("network.calc_net", "10.1.2.3", "255.255.0.0") == "10.1.0.0/16"
    assert box.call("network.convert_cidr", "10.1.0.0/20")["broadcast"] == "10.1.15.255"
    assert box.call("network.reverse_ip", "10.1.2.3") == "3.2.1.10.in-addr.arpa"
    assert [box.call("network.ip_in_subnet", ip, "10.0.0.0/8") for ip in ("10.9.9.9", "::1")] == [True, False]


def test_events(box):
    outcome = box.state("event.send", name="app/up", data={"a": 1})
    assert (outcome["result"], outcome["changes"]) == (True, {"tag": "app/up", "data": {"a": 1}})
    assert box.state("event.wait", name="app/up")["changes"] == {}

    class Master:
        def ask(self, kind, **fields):
            self.heard = kind, fields

    host = box.host()
    host.master = Master()
    host.functions["event.send"]("app/up", {"a": 1}, with_grains=["id"], b=2)
    assert host.master.heard == (
        "event",
        {"tag": "app/up", "data": {"a": 1, "b": 2, "grains": {"id": "web1.example.com"}}},
    )
