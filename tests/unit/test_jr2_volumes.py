"""The commands that read and fill jr2's volumes, run here with real Node, sh and tar on a real database."""

import contextlib
import io
import os
import shutil
import sqlite3
import subprocess
import tarfile
import threading

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._archive.writer import ArchiveWriter
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.backup import _save_state
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps import volume_commands
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.upstream.volumes import STATE

from tests.harness.cluster import program
from tests.harness.doubles.programs.run_store import Runs

CURRENT, OLDER = "a" * 12, "b" * 12


def run(command, data=b""):
    environment = {"PATH": f"{program('node').parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, input=data, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise Failure(done.stderr.decode())
    return done.stdout


def write(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(CURRENT if path.endswith("current") else "{}")


@pytest.fixture
def volume(tmp_path, monkeypatch):
    monkeypatch.setattr(volume_commands, "_SCRATCH", str(tmp_path / "scratch"))
    folder = tmp_path / "a volume"
    write(folder / "assemblies", "current", *(f"{each}{end}" for each in (CURRENT, OLDER) for end in (".json", "/a")))
    return folder


def save(volume, task=None):
    """The counts, and the files that were saved."""
    sink = io.BytesIO()
    archive = ArchiveWriter(sink, ["jr2"], lambda: None)

    def read(command):
        return iter([run([str(volume) if word == STATE.folder else word for word in command])])

    counts = _save_state(task or Task({}), read, archive)
    archive.finish()
    with tarfile.open(fileobj=io.BytesIO(sink.getvalue())) as tar:
        files = (each for each in tar if each.isfile() and each.name.startswith("jr2/state/"))
        return counts, {each.name.removeprefix("jr2/state/"): tar.extractfile(each).read() for each in files}


def test_rows_that_are_only_in_the_log_are_saved_and_leftovers_are_not(volume, tmp_path):
    runs = Runs(volume / "state.db")
    for assembly, status in ((OLDER, "live"), ("collected", "done"), (None, "live")):
        runs.add(assembly, status)
    looks_left_over = [f"assemblies/{CURRENT}/{name}" for name in ("x.tmp-0123abcd", "state.db", "charts/x")]
    kept = [*looks_left_over, "charts/w/a b.chart.json", "secret", ".hidden", "-r"]
    write(volume, *kept, "assemblies/.staging-1/a", "assemblies/current.tmp-0123abcd", "lost+found/1")
    write(tmp_path, "scratch-killed/state.db")
    counts, files = save(volume)
    assert counts == {"runs": 3, "live_runs": 2, "assemblies": 2, "charts": 1}
    assemblies = (f"assemblies/{each}{end}" for each in (CURRENT, OLDER) for end in (".json", "/a"))
    assert set(files) == {"state.db", "assemblies/current", *assemblies, *kept}
    with contextlib.closing(sqlite3.connect(":memory:")) as copy:
        copy.deserialize(files["state.db"])
        assert [row[0] for row in copy.execute("SELECT run_id FROM machine_snapshots")] == runs.ids()
    assert list(tmp_path.glob("scratch*")) == []


@pytest.mark.parametrize(
    ("gone", "said"),
    [(OLDER, f"{OLDER}, for 1 live runs, such as run-1"), (f"{OLDER}.json", OLDER), (CURRENT, "for new runs")],
)
def test_a_backup_that_would_lack_a_needed_assembly_fails(volume, gone, said):
    Runs(volume / "state.db").add(OLDER, "live")
    shutil.move(volume / "assemblies" / gone, volume.parent / "collected")
    with pytest.raises(Failure, match=said):
        save(volume)


def test_a_damaged_database_fails_and_leaves_no_copy_and_a_missing_one_draws_a_warning(volume, tmp_path):
    task = Task({})
    assert save(volume, task)[0]["runs"] == 0
    assert "has no database" in task.result["warnings"][0]
    (volume / "state.db").write_text("not a database" * 100)
    with pytest.raises(Failure, match="not a database"):
        save(volume)
    assert list(tmp_path.glob("scratch*")) == []


def test_a_growing_conversation_is_saved_but_a_changing_assembly_is_a_failure(volume):
    growing, stop = volume / "assemblies" / CURRENT / "a", threading.Event()
    growing.write_bytes(bytes(20_000_000))

    def append():
        with growing.open("ab", buffering=0) as file:
            while not stop.wait(0.001):
                file.write(b"{}\n")

    threading.Thread(target=append).start()
    try:
        assert len(run(volume_commands.read_conversations(str(volume)))) > 20_000_000
        with pytest.raises(Failure, match="changed as we read it"):
            run(volume_commands.read_rest_of_state(str(volume)))
    finally:
        stop.set()
    with pytest.raises(Failure):
        run(volume_commands.read_conversations(str(volume / "absent")))


def test_filling_removes_all_that_was_there_and_fails_on_a_cut_off_file(volume, tmp_path):
    target = tmp_path / "target"
    write(target, "state.db-wal", "state.db-shm", ".hidden/a", "lost+found/1")
    (volume / "big").write_bytes(bytes(300_000))
    stream = run(volume_commands.read_conversations(str(volume)))
    run(volume_commands.fill(str(target)), stream)
    assert sorted(each.name for each in target.iterdir()) == ["assemblies", "big", "lost+found"]
    with pytest.raises(Failure, match="Unexpected EOF"):
        run(volume_commands.fill(str(target)), stream[:200_000])
    run(volume_commands.fill(str(target)), bytes(1024))
    assert list(target.iterdir()) == [target / "lost+found"]


@pytest.mark.parametrize(
    ("with_marks", "failing", "syncs"),
    [(True, 0, {2, 3}), (True, 1, {1}), (True, 2, {2}), (False, 0, {1}), (False, 1, {1})],
)
def test_filling_syncs_on_the_way_and_at_the_end_and_any_failed_sync_fails_it(
    volume, tmp_path, monkeypatch, with_marks, failing, syncs
):
    """The kernel reports a failed write to one sync only. With marks the first outlasts tar, so that many wait."""
    target, sizes, programs = tmp_path / "target", tmp_path / "sizes", tmp_path / "bin"
    write(target, "old")
    programs.mkdir()
    monkeypatch.setattr(volume_commands, "_RECORDS_BETWEEN_SYNCS", 2 if with_marks else 1000)
    (volume / "big").write_bytes(bytes(5_000_000))
    stream = run(volume_commands.read_conversations(str(volume)))

    def stand_in(name, *lines):
        wait = f'after() {{ timeout 60 sh -c "until [ -e {tmp_path}/$1 ]; do sleep 0.01; done"; }}'
        (programs / name).write_text("\n".join(["#!/bin/sh -e", wait if with_marks else "after() { :; }", *lines]))
        (programs / name).chmod(0o755)

    verdict = f"[ $(wc -l <{sizes}) != {failing} ] || ! echo I/O error >&2"
    stand_in("sync", f"touch {tmp_path}/begun", "after drained", f"wc -c <big >>{sizes}", verdict)
    stand_in("cat", "after begun", "/bin/cat", f"touch {tmp_path}/drained")  # It runs once tar has ended.
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    with pytest.raises(Failure, match="I/O error") if failing else contextlib.nullcontext():
        run(volume_commands.fill(str(target)), stream)
    synced = sizes.read_text().split()
    assert set(synced) == {"5000000"} and len(synced) in syncs
