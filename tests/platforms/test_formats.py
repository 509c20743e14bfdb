"""Versions, apt's sources and the merging of environments."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.drivers.packages import apt_sources, versions
from natron.drivers.packages.versions import Spec
from natron.errors import Error
from natron.host.environment import merge
from natron.host.environment.unix import parse_environment_file
from natron.host.environment.windows import from_registry

debian_versions = st.from_regex(r"([01]:)?[0-2][0-2ab.~+]{0,4}(-[0-2a~.]{1,3})?", fullmatch=True)
words = st.from_regex(r"[a-z][a-z0-9./-]{0,5}", fullmatch=True)
paths = st.lists(st.sampled_from(["/a", "/b", "/c", "/d", "/usr/bin"]), unique=True, min_size=1)


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")
@given(debian_versions, debian_versions)
def test_versions_compare_as_dpkg_compares_them(a, b):
    relation = {-1: "lt", 0: "eq", 1: "gt"}[versions.compare_deb(a, b)]
    assert subprocess.run(["dpkg", "--compare-versions", a, relation, b]).returncode == 0


@pytest.mark.parametrize("kind", ["deb", "rpm", "pacman", "apk", "dotted"])
@given(a=st.text("019az.-_:~^r", max_size=8), b=st.text("019az.-_:~^r", max_size=8))
def test_any_two_texts_have_one_order(kind, a, b):
    compare = getattr(versions, f"compare_{kind}")
    assert (compare(a, a), compare(a, b)) == (0, -compare(b, a))


@pytest.mark.parametrize(
    ("spec", "allowed"),
    [
        (Spec("1.2-1"), True),
        (Spec("1.2-1", ignore_epoch=False), False),
        (Spec("1.*"), True),
        (Spec("!=1.*"), False),
        (Spec(">= 1.0, <1.10"), True),
        (Spec("3:1.0").or_newer(), False),
    ],
)
def test_specs(spec, allowed):
    assert spec.allows("2:1.2-1", versions.compare_deb) is allowed


def test_a_misspelt_operator_is_refused():
    with pytest.raises(Error, match="not a version"):
        Spec("=>1").allows("1", versions.compare_deb)


@given(words, words, st.lists(words, max_size=3), st.lists(words, max_size=2), st.booleans())
def test_a_source_survives_both_formats(uri, dist, comps, architectures, disabled):
    options = {"arch": ",".join(architectures)} if architectures else {}
    source = apt_sources.Source("deb", options, f"https://{uri}", dist, comps, disabled)
    assert apt_sources.parse_line(f" {source}\r") == source
    assert apt_sources.parse_stanza(apt_sources.appended("a.sources", "", source)) == [source]


@given(paths, paths, paths)
def test_a_merged_path_has_the_inherited_and_the_new_but_not_the_dropped(inherited, before, now):
    merged = merge(*({"PATH": os.pathsep.join(path)} for path in (inherited, before, now)))["PATH"].split(os.pathsep)
    dropped = {*before} - {*now, "/usr/bin"}
    assert sorted(merged) == sorted({*inherited, *now} - dropped)
    assert [each for each in merged if each in inherited] == [each for each in inherited if each not in dropped]


def test_etc_environment_is_read_however_it_was_saved():
    text = "\ufeffA=1\r\n\r\n# B=2\r\nexport C='$A b'\r\nD=\"x\" # note\r\n"
    assert parse_environment_file(text) == {"A": "1", "C": "$A b", "D": "x"}


def test_the_registrys_variables_nest_whatever_their_case_and_a_cycle_ends():
    snapshot = {
        "HKLM/REG_EXPAND_SZ/PATH": r"%Tools%\bin;",
        "HKLM/REG_EXPAND_SZ/TOOLS": r"%systemdrive%\tools",
        "HKCU/REG_EXPAND_SZ/PATH": "%Unknown%",
        "HKCU/REG_EXPAND_SZ/A": "%B%",
        "HKCU/REG_EXPAND_SZ/B": "%A%",
    }
    variables = from_registry(snapshot, {"SYSTEMDRIVE": "C:"})
    assert (variables["PATH"], variables["A"]) == (r"C:\tools\bin;%Unknown%", "%A%")
