"""The README's quick start and the first guide, followed word for word. No pod runs, so only status.yml may fail."""

import re

import pytest

from tests.harness.cluster import ControlPlane
from tests.harness.cluster.processes import run
from tests.harness.kube import Kube
from tests.harness.playbooks import ROOT
from tests.harness.reader import Shell, Step, reader_shell, steps

MODEL_KEYS = "jr2-held-secrets-instance"
NO_PODS = {"agentinfra_wait": False, "agentinfra_skip_checks": ["kubernetes_version"]}


@pytest.fixture(scope="module")
def cluster():
    """Its own, since the pages choose the namespaces."""
    with ControlPlane() as started:
        yield started


@pytest.fixture
def shell(cluster, repository, tmp_path):
    run("git", "clone", repository, tmp_path / "kube")
    with reader_shell(tmp_path, cluster, NO_PODS) as started:
        yield started


def follow(shell: Shell, step: Step) -> None:
    done = shell.type(step.typed)
    assert [command for command in done.failed_commands if " status.yml" not in command] == [], done.output
    if "status.yml" in re.findall(r"^ansible-playbook (\S+)", step.typed, re.M):
        assert "jr2 orchestrator: " in done.output
    plan_lines = re.findall(r"^(?:\[\w+\] Plan for|  create|  update) .*", step.shown, re.M)
    assert set(plan_lines) <= set(done.output.splitlines()), done.output


def test_the_first_guide(shell, cluster, tmp_path):
    *guide, teardown = steps((ROOT / "docs/first-guide.md").read_text())
    for step in guide:
        follow(shell, step)

    for name, token, memory in (("support", "first-chat-token", "1Gi"), ("triage", "second-chat-token", "2Gi")):
        kube = Kube(cluster, name)
        assert kube.secret("jr2-instance-effector")["secret.CHAT_TOKEN"] == token
        assert kube.secret(MODEL_KEYS)["ANTHROPIC_API_KEY"] == "your-anthropic-key"
        (container,) = kube.get("deployment", "jr2-orchestrator")["spec"]["template"]["spec"]["containers"]
        assert container["resources"]["limits"]["memory"] == memory
    committed = run("git", "show", cwd=tmp_path / "ops").stdout
    assert "+$ANSIBLE_VAULT;" in committed
    assert "your-anthropic-key" not in committed
    assert not re.search(r"^\+\+\+ .*(node_modules|collections|\.venv)/", committed, re.M)

    follow(shell, teardown)
    assert [Kube(cluster, name).names("deployment,secret") for name in ("support", "triage")] == [set(), set()]


def test_the_quick_start(shell, cluster):
    section = (ROOT / "README.md").read_text().partition("on your own cluster")[2]
    shell.type("cd kube; export ANTHROPIC_API_KEY=key-from-the-environment")
    follow(shell, next(steps(section)))
    assert Kube(cluster, "example").secret(MODEL_KEYS)["ANTHROPIC_API_KEY"] == "key-from-the-environment"
