"""Streams to and from a command in a real pod."""

import hashlib
import itertools
import random

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client import pod_exec
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref

from tests.harness.kube import manifest, workload
from tests.harness.operations import succeeded

pytestmark = pytest.mark.usefixtures("nodes")


def test_bytes_pass_whole_and_a_failure_gives_the_commands_words(apply, cluster, kube, monkeypatch):
    succeeded(apply(manifest("Pod", "box", spec=workload("Deployment", "x")["spec"]["template"]["spec"]), wait=True))
    data = random.Random(0).randbytes(9_000_000)
    chunks = [data[:1], data[1:70_000], data[70_000:]]
    with connect(Task({}), {"kubeconfig": str(cluster.kubeconfig)}, "", None) as api:
        api.client.redactor.learn("canary")
        box = api, Ref("v1", "Pod", "box", kube.namespace), "main"

        def read(script):
            return b"".join(pod_exec.read_from_pod(*box, ["sh", "-c", script], lambda: None))

        def write(script, chunks):
            return pod_exec.write_to_pod(*box, ["sh", "-c", script], chunks, lambda: None)

        assert hashlib.sha256(data).hexdigest() in write("tee /dev/shm/data | sha256sum", chunks)
        assert read("cat /dev/shm/data") == data
        # It answers while it reads, and so stops unless its output is taken.
        assert len(write("cat", [b"x" * 100_000] * 300)) == 30_000_000
        with pytest.raises(Failure, match=r"(?s)sh in .*box failed: .*exit code:? 3\nno room for \*{8}"):
            read("echo some; echo no room for canary >&2; exit 3")
        # Left to itself, containerd loses the end of about one such command in eight.
        monkeypatch.setattr(pod_exec, "_STALL_SECONDS", 60)
        for _ in range(15):
            with pytest.raises(Failure, match=r"exit code:? 1\nthe disk is full$"):
                write("echo the disk is full >&2; exit 1", [data] * 20)
            with pytest.raises(Failure, match="ended before it had read all"):
                write("true", itertools.repeat(data))

        dial = api.client.dial_for_a_stream
        api.client.dial_for_a_stream = lambda: (sock := dial()).settimeout(3) or sock
        assert read("sleep 4; echo late") == b"late\n"
