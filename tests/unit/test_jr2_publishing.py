"""Each answer of the Orchestrator double to a publish gets its own message."""

import socket

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.archive import write_assembly
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.tree import scan
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.live.orchestrator import exchange
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps.publishing import refusal

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles import local_orchestrator


@pytest.fixture
def orchestrator():
    with local_orchestrator() as running:
        yield running


@pytest.fixture
def put(orchestrator, tmp_path):
    def send(files=(), **headers):
        (folder := tmp_path / "tree").mkdir(exist_ok=True)
        for name in ("package.json", *files):
            (folder / name).write_text("the report's line\n" + "x" * 4_000_000 * (name == "large"))
        assembly = write_assembly(list(scan(folder, lambda *_: False)), tmp_path / "assembly.tar")
        usual = {
            "Authorization": f"Bearer {orchestrator.publish_token}",
            "jr2-kit-version": "0.5.1",
            "jr2-assembly-hash": assembly.hash,
        }
        return exchange(orchestrator.port, "PUT", 30, assembly.archive.read_bytes(), {**usual, **headers})

    return send


def test_refusals(put, orchestrator):
    assert "does not know the publish token (401)" in refusal(*put(["large"], Authorization="Bearer unknown"))
    assert "token of another kind (403)" in refusal(*put(Authorization=f"Bearer {orchestrator.instance_token}"))
    assert "runs jr2 0.5.1" in refusal(*put(**{"jr2-kit-version": "0.4.0"}))
    assert "cannot use the archive (400)" in refusal(*put(**{"jr2-assembly-hash": "0" * 12}))
    assert "may already be current" in refusal(*put(["FAULT_AT_PUBLISH"]))
    message = refusal(*put(["REFUSE_AT_PUBLISH"]))
    assert "(422). The previous Assembly is still current" in message
    assert "the report's line" in message


def test_a_publish_in_progress(put, orchestrator):
    with socket.create_connection(("127.0.0.1", orchestrator.port)) as slow:
        slow.sendall(
            f"PUT /assembly HTTP/1.1\r\nAuthorization: Bearer {orchestrator.publish_token}\r\n"
            f"jr2-kit-version: 0.5.1\r\njr2-assembly-hash: {'1' * 12}\r\nContent-Length: 1024\r\n\r\n".encode()
        )
        wrong_hash = {"jr2-assembly-hash": "0" * 12}
        wait_for("the clash", lambda: "Another publish is in progress" in refusal(*put(**wrong_hash)), timeout=20)
