"""Looks inside the running pods. It asks nothing that only a double would answer."""

import json
import subprocess

import pytest
import testinfra

NAMESPACE = "molecule"


def pods(app):
    command = ["kubectl", "get", "pods", f"--namespace={NAMESPACE}", f"--selector=app={app}", "--output=json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["items"]


def inside(app, container):
    return testinfra.get_host(
        f"kubectl://{pods(app)[0]['metadata']['name']}?namespace={NAMESPACE}&container={container}"
    )


@pytest.mark.parametrize("app", ["jr2-orchestrator", "jr2-repo-cache", "jr2-instance-harness", "jr2-instance-effector"])
def test_every_container_is_ready(app):
    statuses = [status for pod in pods(app) for status in pod["status"]["containerStatuses"]]
    assert statuses
    assert all(status["ready"] for status in statuses)


def test_the_orchestrator_has_its_volume_and_a_manifest_for_each_pod():
    host = inside("jr2-orchestrator", "orchestrator")
    assert host.run("test -w /instance/.jr2").succeeded
    assert host.check_output("ls /etc/jr2/held").split() == [
        "held-instance.json",
        "held-ws-b831afbafe7ddc2f.json",
        "program.lua",
    ]


def test_the_harness_is_not_root_and_has_only_the_stand_in():
    host = inside("jr2-instance-harness", "harness")
    assert host.check_output("id -u") != "0"
    assert host.environment()["ANTHROPIC_API_KEY"] == "jr2-held-ANTHROPIC_API_KEY"
    assert host.run("test -e /etc/jr2/custodian/values -o -e /var/run/secrets/kubernetes.io").failed


def test_the_effector_has_its_secret_and_no_other():
    host = inside("jr2-instance-effector", "effector")
    assert host.check_output("ls /run/jr2/secrets") == "CHAT_TOKEN"
    assert host.check_output("cat /run/jr2/secrets/CHAT_TOKEN") == "not-a-real-token"
