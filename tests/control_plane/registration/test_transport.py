"""TLS, tokens, deadlines, large replies and the list of RPCs."""

import contextlib

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream import substrate
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.ax import connect_ax
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.schema import Schema
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.substrate_records import Name

from tests.harness.cluster.pki import Authority
from tests.harness.doubles.ateapi import PROTO, compile_proto, local_ateapi
from tests.harness.doubles.ax import AX_PROTO
from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import IMAGE, model, template
from tests.harness.registration.rig import outcomes


@contextlib.contextmanager
def clients(rig, allowed, proto=PROTO):
    with (
        connect(Task({}), {"kubeconfig": str(rig.cluster.kubeconfig)}) as cluster,
        substrate.connect_substrate(cluster, Schema(compile_proto(proto)), allowed, rig.api.endpoint) as client,
        connect_ax(cluster, Schema(compile_proto(AX_PROTO, "ax.proto")), rig.ax.endpoint) as ax,
    ):
        yield client, ax


@pytest.mark.parametrize("impostor", [{"authority": Authority("other")}, {"server_name": "api.example.org"}])
def test_no_token_goes_to_a_server_that_fails_verification(rig, impostor):
    with local_ateapi(rig.cluster, **impostor) as api:
        assert "failed TLS verification" in failure(
            rig.converge([template()], registration_substrate_endpoint=api.endpoint)
        )
        assert api.calls() == []


def test_the_token_is_short_lived_renewed_once_and_explained_when_refused(rig):
    rig.api.fault(rpc="CreateActorTemplate", code="UNAUTHENTICATED")
    assert outcomes(rig.converge([template()])) == {"bot": "created"}
    assert rig.api.longest_token_lifetime() == 600
    rig.api.issuer(url="https://other.example.org")
    message = failure(rig.converge([template()]))
    assert "UNAUTHENTICATED" in message and "issuer https://kubernetes.default.svc" in message and "eyJ" not in message


def test_reads_are_retried_and_only_not_found_means_absent(rig, only_reads):
    succeeded(rig.converge([template()], [model()]))
    with only_reads():
        rig.api.fault(rpc="*", code="UNAVAILABLE", times=2)
        assert not succeeded(rig.converge([template()], [model()]))["changed"]
        rig.ax.fault(rpc="GetModel", message="redis is down")
        assert "INTERNAL: redis is down" in failure(rig.converge(ax=[model()]))


def test_pages_and_replies_over_4_mib(rig, only_reads):
    env = [{"name": f"V{number}", "value": "x" * 32000} for number in range(30)]
    large = [template(f"t{number}", containers=[{"name": "c", "image": IMAGE, "env": env}]) for number in range(7)]
    succeeded(rig.converge(large))
    rig.api.largest_page(size=5)
    with only_reads():
        assert len(succeeded(rig.module("actor_template_info"))["records"]) == 7
        assert [call["rpc"] for call in rig.api.calls()].count("ListActorTemplates") == 2


@pytest.mark.parametrize(
    ("allowed", "others"),
    [(substrate.REGISTRATION, ["DrainWorker", "CreateAtespace"]), (substrate.INSTALLER, ["DeleteActorTemplate"])],
)
def test_the_clients_refuse_any_rpc_outside_their_list(rig, allowed, others):
    with clients(rig, allowed) as (client, ax):
        for rpc in ("DebugClear", "CreateActor", "CreateWorker", "SuspendActor", "DeleteAtespace", *others):
            with pytest.raises(Failure, match="not among the RPCs"):
                client.call(rpc)
        with pytest.raises(Failure, match="not among the RPCs"):
            ax.call("UpdateTask")
    assert rig.api.calls() == rig.ax.calls() == []


def test_the_installers_client_reads_drains_and_checks_the_proto_first(rig):
    rig.api.golden(mode="build")
    rig.api.add_template(document=template())
    for name, state in (("awake", "RUNNING"), ("dozing", "PAUSED")):
        rig.api.add_actor(actor=f"billing/{name}", template="billing/bot", state=state)
    with clients(rig, substrate.INSTALLER, PROTO + "message Later {}") as (client, _):
        client.check_health()
        with pytest.raises(Failure, match=r"message ateapi\.Later"):
            client.drain_worker("worker-1")
    assert rig.api.writes() == []
    rig.api.fault(rpc="DrainWorker", code="ABORTED")
    with clients(rig, substrate.INSTALLER) as (client, _):
        assert [client.create_atespace(name) for name in ("new", "new")] == [True, False]
        assert [client.drain_worker(name) for name in ("worker-1", "gone")] == [True, False]
        assert [(worker.state, worker.actors) for worker in client.workers()] == [("DRAINING", 1)]
        places = [(actor.state, actor.node, actor.snapshot_nodes) for actor in client.actors()]
        assert places == [("RUNNING", "node1", ()), ("PAUSED", "", ("node1",))]
        assert len(client.tags()) == 1
        assert [client.worker(name) for name in ("worker-1", "gone")] == [*client.workers(), None]
        assert [client.actor(Name("billing", name)) for name in ("awake", "gone")] == [client.actors()[0], None]
    rig.api.reset_calls()
