import hashlib
import json
import os

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder import hashes
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.tree import scan


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_assembly_hash_of_the_worked_example(tmp_path):
    write(tmp_path, {"package.json": "{}\n", "workflows/a.ts": "x"})
    assert hashes.assembly_hash(scan(tmp_path)) == "b8cfe8df9d3a"


def test_image_context_digest_of_the_worked_example(tmp_path):
    write(tmp_path, {"Dockerfile": "FROM scratch\n"})
    assert hashes.image_context_digest(scan(tmp_path)) == "cba99f355e7b"


def test_mount_digest_of_the_worked_example():
    data = {"b": "y", "a.json": json.dumps({"x": "é"}, indent=2, ensure_ascii=False)}
    assert hashes.mount_digest(data) == "e8242ab526b39cb2"


def test_assembly_hash_goes_depth_first_counts_bytes_and_takes_links_as_written(tmp_path):
    write(tmp_path, {"a/b": "é", "a.ts": "", "Z": "z"})
    (tmp_path / "é").symlink_to("./a/")
    hashed = "salt:assembly\nf1:Z1:zd1:af3:a/b2:éf4:a.ts0:l2:é4:./a/"
    assert hashes.assembly_hash(reversed(list(scan(tmp_path)))) == hashlib.sha256(hashed.encode()).hexdigest()[:12]


def test_image_context_digest_ignores_links_and_empty_directories(tmp_path):
    write(tmp_path, {"Dockerfile": "FROM scratch\n"})
    (tmp_path / "empty").mkdir()
    (tmp_path / "Containerfile").symlink_to("Dockerfile")
    assert hashes.image_context_digest(scan(tmp_path)) == "cba99f355e7b"


def test_a_pipe_in_the_tree_is_refused_by_name(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Failure, match="pipe is not a directory, a file or a link"):
        list(scan(tmp_path))
