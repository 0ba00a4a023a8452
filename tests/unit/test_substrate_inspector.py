"""How long a wait bears with a gateway, and what is masked in a reason."""

import json
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core import poll
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.redaction import MASK, Redactor
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Verdict
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness import inspector as module
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness import probes
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.gateways import Answer
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.channel import RpcError

from tests.unit.test_substrate_evaluators import ROLLED, pod


@pytest.fixture
def inspector(monkeypatch):
    """Each workload has rolled out with one pod, and the database's password is `substrate`."""
    cluster = MagicMock()
    cluster.client.redactor = Redactor()
    cluster.client.redactor.learn("postgres://ate:substrate@db/ate")
    found = module.Inspector(Task({}), cluster, MagicMock(), SimpleNamespace(workloads=lambda _: [{}]))
    found._workloads = lambda stage: [module.Finding(stage, stage, ROLLED)]
    found.explain = str
    monkeypatch.setattr(probes, "pods_of", lambda *_: [pod("a", creationTimestamp="now")])
    return found


@pytest.mark.parametrize("component", ["router", "egress"])
@pytest.mark.parametrize(
    ("unhealthy", "wrote_at", "patience"),
    [(["ate_api"], 1, 130), (["ate_api"], 0, 5), (["ate_api", "k8s_api"], 1, 20), (["k8s_api"], 0, 0)],
)
def test_a_gateway_has_time_to_dial_the_api_again(inspector, monkeypatch, component, unhealthy, wrote_at, patience):
    pauses = []
    for user in (module, poll):
        monkeypatch.setattr(user, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append))
    page = json.dumps({"health": {name: {"healthy": False} for name in unhealthy}})
    monkeypatch.setattr(probes, "status_page", lambda *_: Answer(200, page))
    monkeypatch.setattr(probes, "health_page", lambda *_: Answer(200, "LIVE"))
    monkeypatch.setattr(probes, "sidecar_port", lambda *_: 4040)
    inspector.since = wrote_at
    assert [found.verdict.state for found in inspector.look([component])] == ["failed"]
    with pytest.raises(Failure, match="will not become ready"):
        inspector.wait([component], 600, lambda: None)
    assert patience <= sum(pauses) <= patience * 1.2


def test_our_own_words_do_not_spell_out_a_password(inspector):
    verdict = Verdict("pending", "node a has no label ate.dev/substrate-version yet")
    inspector._workloads = lambda stage: [module.Finding(stage, stage, verdict)]
    assert inspector.look(["others"])[0].verdict == verdict


def test_the_apis_answer_is_masked_and_our_advice_is_not(inspector):
    said = "bad login substrate"
    inspector.api.session.side_effect = RpcError(f"{said}. Set substrate_token_issuer", "UNAUTHENTICATED", said)
    probe = probes.probe_api(inspector.cluster, inspector.api, inspector.release)
    assert probe.failure == f"bad login {MASK}. Set substrate_token_issuer"


def test_a_status_pages_message_is_masked(inspector, monkeypatch):
    page = json.dumps({"health": {"ate_api": {"message": "bad login substrate"}}})
    connection = MagicMock(
        **{"getresponse.return_value.status": 200, "getresponse.return_value.read.return_value": page.encode()}
    )
    monkeypatch.setattr(probes, "PortForward", MagicMock())
    monkeypatch.setattr(probes.http.client, "HTTPConnection", lambda *_, **__: connection)
    assert f"ate_api (bad login {MASK})" in inspector.look(["router"])[0].verdict.reason
