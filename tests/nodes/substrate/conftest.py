"""The tests with nodes share one install at the old version. Each leaves it so, or the next test makes it anew."""

import pytest

from tests.harness.cluster import NodeCluster, why_no_nodes
from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.substrate import build
from tests.harness.operations import approval_of, succeeded
from tests.harness.substrate.install import Install


@pytest.fixture(scope="package")
def two_nodes():
    """Of its own, since Substrate labels every node, and nothing is installed on it yet."""
    if reason := why_no_nodes():
        pytest.skip(f"the tier with real nodes cannot run: {reason}")
    doubles = build()
    with NodeCluster() as cluster:
        cluster.load_images(doubles.archive)
        yield Install(cluster, doubles)


def spread_workers(site):
    """The controller does not, and a move can leave both on the node that went first."""
    if len(pods := site.worker_pods()) != 1:
        return
    (crowded,) = pods
    site.kube("cordon", crowded)
    site.workers("delete", "pod", min(site.workers.names("pods", "--selector=ate.dev/worker-pool")))
    wait_for("a worker on each node", lambda: len(site.worker_pods()) == 2)
    site.kube("uncordon", crowded)
    site.await_state("pools", "ready")


@pytest.fixture
def site(two_nodes):
    """Healthy at the old version, with no actor, and a worker on each node."""
    state, reason = two_nodes.verdict("release")
    if state != "ready" or not reason.startswith("v1") or "kept" in reason:
        if state != "absent":
            two_nodes.forget_actors()
            succeeded(two_nodes.teardown())
        succeeded(two_nodes.converge(**approval_of(two_nodes.converge(check_mode=True))))
    spread_workers(two_nodes)
    yield two_nodes
    for marker in two_nodes.state_folder("node1").glob("unready-*"):
        marker.unlink()
    two_nodes.forget_actors()


@pytest.fixture
def cluster(request):
    return request.getfixturevalue("site" if "site" in request.fixturenames else "two_nodes").cluster
