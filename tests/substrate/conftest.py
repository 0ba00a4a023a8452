"""The tests with nodes share one install at the old version. Each leaves it so, or the next test makes it anew."""

import pytest

from tests.cluster import ControlPlane, NodeCluster, why_no_nodes
from tests.doubles.ateapi import make_repository
from tests.doubles.substrate import IMAGE_NAMES, Build, build, source_files
from tests.support.operations import succeeded

from .install import Install, without_pods


@pytest.fixture(scope="package")
def two_nodes():
    """Of its own, since Substrate labels every node, and nothing is installed on it yet."""
    if reason := why_no_nodes():
        pytest.skip(f"the tier with real nodes cannot run: {reason}")
    doubles = build()
    with NodeCluster() as cluster:
        cluster.load_images(doubles.archive)
        yield Install(cluster, doubles)


@pytest.fixture
def site(two_nodes):
    """Healthy at the old version, with no actor."""
    state, reason = two_nodes.verdict("release")
    if state != "ready" or not reason.startswith("v1") or "kept" in reason:
        if state != "absent":
            two_nodes.forget_actors()
            succeeded(two_nodes.teardown())
        succeeded(two_nodes.converge())
    yield two_nodes
    for marker in two_nodes.state_folder("node1").glob("unready-*"):
        marker.unlink()
    two_nodes.forget_actors()


@pytest.fixture
def cluster(request):
    name = next((name for name in ("site", "two_nodes", "installed") if name in request.fixturenames), "bare")
    return request.getfixturevalue(name).cluster


@pytest.fixture(scope="package")
def sources(tmp_path_factory):
    """Both versions with images that do not exist, for a cluster that runs no pod."""
    folder, versions = tmp_path_factory.mktemp("source"), {}
    for digit, version in enumerate(("old", "new")):
        commit, tree = make_repository(folder, source_files(version))
        images = {name: f"localhost/{name}@sha256:{str(digit) * 64}" for name in (*IMAGE_NAMES, "postgres")}
        pin = {"substrate_source": str(folder), "substrate_commit": commit, "substrate_tree": tree}
        versions[version] = {**pin, "substrate_images": images}
    return Build(None, **versions)


@pytest.fixture(scope="module")
def bare(sources):
    """A control plane with a Node object and no Substrate, which a test must leave so."""
    with ControlPlane() as cluster:
        yield without_pods(cluster, sources)


@pytest.fixture(scope="module")
def installed(sources):
    """The same with the old version written to it."""
    with ControlPlane() as cluster:
        install = without_pods(cluster, sources)
        succeeded(install.converge())
        yield install
