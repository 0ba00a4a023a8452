"""Control planes that run no pod, with and without an install."""

import pytest

from tests.harness.cluster import ControlPlane
from tests.harness.operations import succeeded
from tests.harness.substrate.install import without_pods
from tests.harness.substrate.sources import build_without_images


@pytest.fixture
def cluster(request):
    return request.getfixturevalue("installed" if "installed" in request.fixturenames else "bare").cluster


@pytest.fixture(scope="package")
def sources(tmp_path_factory):
    return build_without_images(tmp_path_factory.mktemp("source"))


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
