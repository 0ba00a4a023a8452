import gzip
import io
import os
import tarfile

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.archive import read_assembly, write_assembly
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.tree import scan

from tests.harness.doubles.orchestrator_package import write_files


def member(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def folder(name):
    return member(name, type=tarfile.DIRTYPE)


def link(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=target)


def tar(*members, **options):
    raw = io.BytesIO()
    with tarfile.open(fileobj=raw, mode="w", **options) as archive:
        for info, content in members:
            archive.addfile(info, io.BytesIO(content))
    return raw.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "assembly.tar").write_bytes(data)
        return read_assembly(tmp_path / "assembly.tar")

    return read


def test_the_worked_example_has_its_hash_in_any_order(read):
    assembly = read(tar(folder("workflows"), member("workflows/a.ts", b"x"), member("package.json", b"{}\n")))
    assert (assembly.hash, assembly.workflows) == ("b8cfe8df9d3a", ["a"])


def test_workflows_are_the_modules_that_jr2_registers(read):
    names = ["b.ts", "a.ts", "_helper.ts", "types.d.ts", "notes.md", "a/inner.ts"]
    files = [member(f"workflows/{name}") for name in names]
    assert read(tar(folder("workflows"), folder("workflows/a"), *files, member("top.ts"))).workflows == ["a", "b"]


def test_a_long_path_is_the_same_in_a_ustar_prefix_and_in_a_pax_header(read):
    members = folder("d" * 90), member("d" * 90 + "/" + "f" * 90, b"x")
    assert read(tar(*members, format=tarfile.USTAR_FORMAT)).hash == read(tar(*members)).hash


def test_what_is_packed_comes_back_whole_and_does_not_depend_on_times(tmp_path):
    tree, long = tmp_path / "tree", "é" * 70
    write_files(tree, {f"{long}/{long}.ts": "x" * 513, "run.sh": "", "workflows/a.ts": "y"})
    (tree / "run.sh").chmod(0o755)
    (tree / "far").symlink_to(f"{long}/{long}.ts")
    packed = write_assembly(list(scan(tree)), tmp_path / "first.tar")
    assert read_assembly(packed.archive) == packed
    with tarfile.open(packed.archive) as archive:
        assert archive.extractfile("far").read() == b"x" * 513
        assert archive.getmember("run.sh").mode == 0o755
        assert {(each.mtime, each.uid, each.uname) for each in archive} == {(0, 0, "")}
    os.utime(tree / "run.sh", (1.5, 1.5))
    assert write_assembly(list(scan(tree)), tmp_path / "second.tar").archive.read_bytes() == packed.archive.read_bytes()


def test_links_may_dangle_and_may_pass_through_other_links(read):
    members = folder("a"), folder("a/b"), link("deep", "a/b"), link("top", "deep/../.."), link("gone", "nothing")
    assert len(read(tar(*members)).hash) == 12


GOOD = tar(member("a", b"x" * 600))
REFUSED = {
    "gzip": (gzip.compress(GOOD), "compressed"),
    "gnu": (tar(member("a"), format=tarfile.GNU_FORMAT), "not in ustar"),
    "no entries": (tar(), "empty"),
    "cut in a file": (GOOD[:900], "cut short"),
    "no end blocks": (GOOD[:1536], "cut short"),
    "checksum": (b"b" + GOOD[1:], "checksum"),
    "global header": (tar(member("a"), pax_headers={"comment": "x"}), "not a directory, a regular file"),
    "fractional time": (tar(member("a", mtime=1.5)), "carries 'mtime'"),
    "damaged pax": (tar(member("a" * 200)).replace(b"210 path=", b"211 path="), "pax header is damaged"),
    "pax at the end": (tar(member("a" * 200))[:1024] + bytes(1024), "belongs to no entry"),
    "hard link": (tar(member("a"), member("b", type=tarfile.LNKTYPE, linkname="a")), "'b' is not a directory"),
    "directory with a body": (tar(member("a", b"x", type=tarfile.DIRTYPE)), "a directory cannot have"),
    "root": (tar(folder(".")), "not a plain relative path"),
    "dot prefix": (tar(member("./a")), "not a plain relative path"),
    "absolute": (tar(member("/a")), "not a plain relative path"),
    "dot dot": (tar(folder("a"), member("a/../b")), "not a plain relative path"),
    "not text": (tar(member("a\udcff"), format=tarfile.USTAR_FORMAT), "not UTF-8"),
    "twice": (tar(member("a"), member("a")), "twice"),
    "late parent": (tar(member("a/b"), folder("a")), "does not come after"),
    "below a link": (tar(folder("a"), link("l", "a"), member("l/b")), "does not come after"),
    "absolute link": (tar(link("l", "/a")), "relative target"),
    "link out": (tar(folder("a"), link("a/l", "../../b")), "'a/l' leads out"),
    "link out through a link": (tar(link("here", "."), link("l", "here/..")), "'l' leads out"),
    "link loop": (tar(link("a", "b"), link("b", "a")), "loop"),
    "credentials": (tar(member(".env.local")), "may hold credentials"),
}


@pytest.mark.parametrize(("data", "reason"), REFUSED.values(), ids=REFUSED)
def test_what_the_orchestrator_would_refuse_is_refused_first(read, data, reason):
    with pytest.raises(Failure, match=f"assembly.tar is not a usable Assembly: .*{reason}.*jr2_pack.yml"):
        read(data)


def test_a_missing_archive_is_named(tmp_path):
    with pytest.raises(Failure, match=r"Cannot read the Assembly .*nothing\.tar"):
        read_assembly(tmp_path / "nothing.tar")
