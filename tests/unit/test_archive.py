"""A backup's file: what goes in comes out, the `age` tool opens it, and a bad one is refused whole."""

import errno
import io
import json
import os
import random
import subprocess
import tarfile
from types import SimpleNamespace

import pyrage
import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._archive import cipher, entries, writer
from ansible_collections.agentinfra.kube.plugins.module_utils._archive.request import BackupRequest, RestoreRequest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.plugin_utils._action import OperationAction

from tests.harness.cluster import program

KEY, OTHER_KEY = pyrage.x25519.Identity.generate(), pyrage.x25519.Identity.generate()
PUBLIC = str(KEY.to_public())
LARGE = random.Random(0).randbytes(700_001)
ODD_NAME = "ч/a\\b\nc " + "long" * 40


def member(name, kind=tarfile.REGTYPE, target="", data=b""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.size, info.uid, info.gid, info.mode = kind, target, len(data), 1000, 2000, 0o750
    return info, data


def link(name, target):
    return member(name, tarfile.SYMTYPE, target)


def tar_of(*members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for info, data in members:
            tar.addfile(info, io.BytesIO(data))
    return file.getvalue()


def listing(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return [
            (
                each.name,
                each.type,
                each.linkname,
                each.uid,
                each.gid,
                each.mode,
                each.size and tar.extractfile(each).read(),
            )
            for each in tar
        ]


STATE = [
    member("a", tarfile.DIRTYPE),
    member("a/large", data=LARGE),
    member(ODD_NAME, data=b"odd"),
    member("hard", tarfile.LNKTYPE, "a/large"),
    link("a/up", "../hard"),
    link("loop", "loop"),
]


def writing(path, check=lambda: None):
    return writer.writing(path, [KEY.to_public()], ["jr2"], check)


def opened(path, key=KEY, part="jr2"):
    return RestoreRequest(path, [key]).open(Task({}), part)


@pytest.fixture
def backup(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_PIECE", 300_000)
    with writing(path := tmp_path / "new" / "backup.age") as archive:
        archive.add_record("jr2/keys.json", {"token": "canary"})
        archive.add_volume("jr2/state", [tar_of(*STATE[:2])])
        assert archive.add_stream("jr2/dump", [LARGE[:5], b"", LARGE[5:]]) == len(LARGE)
        assert archive.add_volume("jr2/state", [tar_of(*STATE[2:])]) == [ODD_NAME, "hard", "a/up", "loop"]
        assert not path.exists()
    return path


def test_what_goes_in_comes_out_in_any_order(backup):
    assert [each.name for each in backup.parent.iterdir()] == ["backup.age"]
    assert backup.stat().st_mode & 0o777 == 0o600
    assert b"canary" not in backup.read_bytes()
    with opened(backup) as archive:
        assert archive.record("jr2/keys.json") == {"token": "canary"}
        assert archive.size("jr2/state") == len(LARGE) + 3
        for _ in range(2):
            assert b"".join(archive.stream("jr2/dump")) == LARGE
            assert listing(b"".join(archive.volume("jr2/state"))) == listing(tar_of(*STATE))
        assert b"".join(archive.volume("jr2/absent")) == entries.END


def test_age_tar_and_sha256sum_open_it(backup, tmp_path):
    (tmp_path / "key.txt").write_text(str(KEY))
    script = '"$0" --decrypt --identity key.txt "$1" | tar -x && sha256sum --check --strict --quiet SHA256SUMS'
    subprocess.run(["sh", "-c", script, program("age"), backup], cwd=tmp_path, check=True)
    assert (tmp_path / "jr2/state/a/up").read_bytes() == LARGE
    assert json.loads((tmp_path / "backup.json").read_text())["format"] == 1
    assert len((tmp_path / "SHA256SUMS").read_bytes().splitlines()) == 7


def refusal(path, **options):
    with pytest.raises(Failure, match="nothing was changed") as raised, opened(path, **options):
        pytest.fail("it was opened")
    return str(raised.value)


def test_a_wrong_key_a_missing_part_and_a_missing_file_are_refused(backup):
    assert "not encrypted to the key" in refusal(backup, key=OTHER_KEY)
    assert "holds only jr2" in refusal(backup, part="substrate")
    assert "No such file" in refusal(backup.with_name("other"))


def test_a_file_that_is_cut_after_it_was_verified_gives_no_short_stream(backup):
    with pytest.raises(Failure, match="could not be read a second time"), opened(backup) as archive:
        os.truncate(backup, 2 * len(LARGE) - 10_000)
        list(archive.stream("jr2/dump"))


def test_a_cut_or_a_flipped_bit_anywhere_is_refused(backup):
    whole = backup.read_bytes()
    payload = whole.index(b"\n", whole.index(b"\n---") + 1) + 17
    last_block = payload + (len(whole) - payload) // 65552 * 65552
    for place in (0, 30, payload, payload + 65552, len(whole) // 2, last_block, len(whole) - 1):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            backup.write_bytes(damaged)
            message = refusal(backup)
            assert place < payload or "it is cut short or damaged" in message


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b"canary", b"Canary", "checksums"),
        (LARGE[:20], bytes(20), "checksums"),
        (b'"format": 1', b'"format": 2', "has format 2"),
    ],
    ids=["record", "file", "format"],
)
def test_an_archive_that_was_edited_and_encrypted_again_is_refused(backup, old, new, said):
    plain = pyrage.decrypt(backup.read_bytes(), [KEY]).replace(old, new, 1)
    backup.write_bytes(pyrage.encrypt(plain, [KEY.to_public()]))
    assert said in refusal(backup)


@pytest.mark.parametrize("plain", [b"", b"some notes", tar_of(member("notes"))], ids=["empty", "text", "tar"])
def test_another_file_of_age_is_refused(tmp_path, plain):
    (tmp_path / "file").write_bytes(pyrage.encrypt(plain, [KEY.to_public()]))
    assert refusal(tmp_path / "file")


BAD_VOLUMES = {
    "parent": ([member("../x")], "leads out"),
    "parent inside": ([member("a/../../x")], "leads out"),
    "absolute": ([member("/etc/x")], "leads out"),
    "absolute link": ([link("a", "/etc")], "leads out"),
    "link upward": ([link("a/b", "../../x")], "leads out"),
    "link through a later link": ([link("x", "a/b/.."), link("a/b", "..")], "leads out"),
    "file under a link": ([link("a", "b"), member("a/x")], "leads out"),
    "hard link": ([member("a", tarfile.LNKTYPE, "/etc/passwd")], "leads out"),
    "link over a folder": ([member("a/x"), link("a", "b")], "takes the place"),
    "file over a link": ([link("a", "b"), member("a")], "takes the place"),
    "device": ([member("a", tarfile.CHRTYPE)], "not a file"),
}


@pytest.mark.parametrize("case", BAD_VOLUMES)
def test_an_entry_that_leads_out_is_neither_saved_nor_restored(case, tmp_path, monkeypatch):
    members, said = BAD_VOLUMES[case]
    with pytest.raises(Failure, match=said), writing(tmp_path / "file") as archive:
        archive.add_volume("jr2/state", [tar_of(*members)])
    assert list(tmp_path.iterdir()) == []

    with monkeypatch.context() as careless:
        careless.setattr(writer.Volume, "admit", lambda *_: None)
        with writing(tmp_path / "file") as archive:
            archive.add_volume("jr2/state", [tar_of(*members)])
    assert said in refusal(tmp_path / "file")


@pytest.mark.parametrize("name", ["../x", "/x", "../state/x", "jr2/../x"])
def test_an_entry_outside_every_volume_is_refused(name, tmp_path):
    with writing(tmp_path / "file") as archive:
        archive.add_record(name, {})
    assert "leads out" in refusal(tmp_path / "file")


@pytest.mark.parametrize("length", [0, 512, 1024, 2000])
def test_a_volume_whose_stream_is_cut_is_not_saved(length, tmp_path):
    with pytest.raises(Failure, match="cannot be saved"), writing(tmp_path / "file") as archive:
        archive.add_volume("jr2/state", [tar_of(*STATE)[:length]])
    assert list(tmp_path.iterdir()) == []


def test_a_command_that_fails_after_its_output_leaves_no_file(tmp_path):
    def failing():
        yield tar_of(*STATE)
        raise Failure("tar exited with 2")

    with pytest.raises(Failure, match="exited with 2"), writing(tmp_path / "file") as archive:
        archive.add_volume("jr2/state", failing())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("size", [10, len(LARGE)])
def test_a_disk_that_fills_in_the_last_block_is_noticed(size):
    class Small(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > size:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError, match="No space"), cipher.encrypting(Small(), [KEY.to_public()]) as sink:
        sink.write(LARGE[:size])


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_meanwhile_is_not_overwritten(has_links, tmp_path, monkeypatch):
    def no_link(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", os.link if has_links else no_link)
    with pytest.raises(Failure, match="never overwrites"), writing(tmp_path / "file"):
        (tmp_path / "file").write_text("theirs")
    with writing(tmp_path / "free"):
        pass
    assert (tmp_path / "file").read_text() == "theirs"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["file", "free"]


def read(kind, **given):
    variables = Input({"agentinfra_backup": "jr2", "agentinfra_backup_path": "b.age", **given})
    request = kind.read(variables)
    variables.finish()
    return request


def test_keys_are_read_as_users_keep_them(tmp_path):
    other = str(OTHER_KEY.to_public())
    for given in ([PUBLIC], PUBLIC, f'["{PUBLIC}"]', f"\ufeff# ours\r\n{PUBLIC}\r\n# left: {other}\r\n"):
        assert list(map(str, read(BackupRequest, agentinfra_backup_recipients=given).recipients)) == [PUBLIC]
    assert len(read(BackupRequest, agentinfra_backup_recipients=f"{PUBLIC}, {other}").recipients) == 2
    text = f"\ufeff# public key: {PUBLIC}\r\n{KEY}\r\n"
    (tmp_path / "my key.txt").write_text(text)
    for given in (str(KEY), text, str(tmp_path / "my key.txt")):
        assert list(map(str, read(RestoreRequest, agentinfra_backup_identity=given).identities)) == [str(KEY)]


@pytest.mark.parametrize(
    ("kind", "name", "value", "said"),
    [
        (BackupRequest, "recipients", str(KEY), "holds a private key"),
        (BackupRequest, "recipients", PUBLIC[:-1], "entry 1 is not"),
        (BackupRequest, "recipients", [], "is required"),
        (BackupRequest, "path", str(KEY), "must be the path of a file"),
        (RestoreRequest, "identity", str(KEY)[:-1], "holds a private key that is mistyped"),
        (RestoreRequest, "identity", str(KEY)[3:], "is neither"),
        (RestoreRequest, "identity", os.devnull, "names a file with no"),
    ],
    ids=["private", "short", "none", "path", "cut", "headless", "empty file"],
)
def test_a_mistake_in_a_key_is_named_and_the_key_is_not(kind, name, value, said):
    with pytest.raises(Failure, match=f"agentinfra_backup_{name}: {said}") as raised:
        read(kind, **{f"agentinfra_backup_{name}": value})
    assert str(KEY)[20:60] not in str(raised.value)


def test_a_path_that_the_controllers_user_may_not_look_at_is_left_to_the_module(tmp_path, monkeypatch):
    """As with `become`. Root may look anywhere, so the refusal is scripted."""

    def stat(path, real=os.stat, **options):
        if "closed" in str(path):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    path = tmp_path / "closed" / "backup.age"
    assert OperationAction.find_path(SimpleNamespace(variables={}), str(path)) == path


def test_a_file_in_the_working_directory_is_not_given_the_key(backup, tmp_path, monkeypatch):
    (tmp_path / "pyrage.py").write_text("raise SystemExit('a stranger was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with opened(backup) as archive:
        assert archive.parts == ["jr2"]


def test_a_decryption_that_dies_is_not_taken_for_a_damaged_backup(backup, monkeypatch):
    monkeypatch.setattr(cipher, "_DECRYPT", "import os; os.kill(os.getpid(), 9)")
    with pytest.raises(Failure, match=r"nothing was changed: the process that decrypts it failed \(exit code -9\)"):
        opened(backup).__enter__()
