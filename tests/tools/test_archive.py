import io
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from natron.drivers.unpacking import Destination


def tar(box, *members):
    """Write salt://a.tar.gz from (name, contents) and (name, type, target)."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = rest if len(rest) == 2 else (tarfile.REGTYPE, "")
            info.size = len(rest[0]) if len(rest) == 1 else 0
            archive.addfile(info, io.BytesIO(rest[0]))
    box.tree("a.tar.gz", data.getvalue())
    return {"name": box.path("opt"), "source": "salt://a.tar.gz"}


@pytest.mark.parametrize("options", [None, "--exclude=nothing"])
@pytest.mark.parametrize(
    "members",
    [
        [("app/../../outside", b"x")],
        [("app/link", tarfile.SYMTYPE, "../.."), ("app/link/outside", b"x")],
        [("app/hard", tarfile.LNKTYPE, "../outside")],
        [("app/f", b"x"), ("app/hard", tarfile.LNKTYPE, "app/f"), ("app/f", tarfile.SYMTYPE, "../../outside")],
    ],
)
def test_nothing_escapes(box, members, options):
    box.write("outside", "safe")
    before = box.snapshot()
    outcome = box.state("archive.extracted", options=options, **tar(box, *members))
    assert (outcome["result"], box.snapshot()) == (False, before)


def test_a_link_from_an_earlier_archive_is_not_followed_out(box):
    box.converges("archive.extracted", **tar(box, ("app/link", tarfile.SYMTYPE, "../..")))
    arguments = tar(box, ("app/link/outside", b"x"))
    assert "leads outside" in box.state("archive.extracted", **arguments)["comment"]
    box.converges("archive.extracted", force=True, **arguments)
    assert os.listdir(box.work) == ["opt"]


def test_expansion_is_bounded(box):
    box.options["archive_max_size"] = 1000
    outcome = box.state("archive.extracted", **tar(box, ("app/a", bytes(600)), ("app/b", bytes(600))))
    assert ("expands" in outcome["comment"], box.snapshot()) == (True, {})


def test_a_changed_archive_is_unpacked_only_on_request(box):
    box.converges("archive.extracted", **tar(box, ("app/f", b"1"), ("app/same", tarfile.LNKTYPE, "app/f")))
    arguments = tar(box, ("app/f", b"2"))
    assert box.state("archive.extracted", **arguments)["changes"] == {}
    box.converges("archive.extracted", source_hash_update=True, clean=True, **arguments)
    assert (box.read("opt/app/f"), os.listdir(box.path("opt/app"))) == ("2", ["f"])


def test_an_interrupted_run_is_finished_despite_if_missing(box, monkeypatch):
    arguments = {**tar(box, ("app/a", b"1"), ("app/b", b"2")), "if_missing": box.path("opt/app")}
    with monkeypatch.context() as patched:
        patched.setattr(Destination, "_date", lambda *_: os.stat("/absent"))
        assert box.state("archive.extracted", **arguments)["result"] is False
    box.converges("archive.extracted", **arguments)
    assert box.read("opt/app/b") == "2"


def test_other_options_go_to_tar(box):
    arguments = tar(box, ("app/keep", b"1"), ("app/docs/drop", b"2"))
    box.converges(
        "archive.extracted", options="z --exclude=docs --strip-components 1", enforce_toplevel=False, **arguments
    )
    assert os.listdir(box.path("opt")) == ["keep"]


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd")
def test_a_compression_that_python_lacks(box):
    box.write("app/f", "x")
    subprocess.run(["tar", "--zstd", "-cf", "a.tar.zst", "app"], cwd=box.work, check=True)
    box.converges("archive.extracted", name=box.path("opt"), source=box.path("a.tar.zst"))
    assert box.read("opt/app/f") == "x"


def test_a_damaged_archive_is_an_error(box):
    outcome = box.state("archive.extracted", name=box.path("opt"), source=box.write("a.zip", "<html>"))
    assert "cannot read the zip archive" in outcome["comment"]


def test_the_functions_round_trip(box):
    box.write("app/f.txt", "x")
    box.write("app/g.log", "y")
    box.call("archive.zip", box.path("a.zip"), "app", cwd=str(box.work))
    box.call("archive.tar", "czf", box.path("a.tgz"), "app/*.txt", cwd=str(box.work))
    assert zipfile.ZipFile(box.path("a.zip")).namelist() == box.call("archive.list", box.path("a.zip"))
    assert box.call("archive.list", box.path("a.tgz")) == ["app/", "app/f.txt"]
    assert box.call("archive.unzip", box.path("a.zip"), box.path("out"), excludes="*.log") == ["app/", "app/f.txt"]
    assert box.call("archive.is_encrypted", box.path("a.zip")) is False


def release(box, name, *members):
    tar(box, *members)
    os.rename(box.folder / "salt/a.tar.gz", box.folder / f"salt/{name}.tar.gz")
    return {"name": box.path("opt"), "source": f"salt://{name}.tar.gz"}


@pytest.mark.parametrize("more", [{}, {"source_hash_update": True}, {"skip_files_list_verify": True}])
def test_an_earlier_version_is_unpacked_again(box, more):
    versions = {name: release(box, name, ("app/version", name.encode()), (f"app/{name}", b"")) for name in "12"}
    other = release(box, "other", ("app/plug-in", b"shipped"))
    box.converges("archive.extracted", **other, **more)
    box.write("opt/app/plug-in", "edited")
    for name in "1212":
        box.converges("archive.extracted", **versions[name], **more)
        assert box.read("opt/app/version") == name
    assert not box.state("archive.extracted", **other, **more)["changes"]


def test_two_archives_of_one_run_may_lie_over_each_other(box):
    sls = ""
    for name in ("base", "theme"):
        source = release(box, name, ("app/style", name.encode()))["source"]
        sls += (
            f"{name}: {{archive.extracted: [name: {box.path('opt')}, source: '{source}', source_hash_update: true]}}\n"
        )
    box.apply(sls)
    assert not any(outcome["changes"] for outcome in box.apply(sls).values())
    release(box, "base", ("app/style", b"new base"))
    box.apply(sls)
    assert box.read("opt/app/style") == "theme"
