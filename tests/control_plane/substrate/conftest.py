"""Control planes that run no pod, with and without an install."""

import pytest

from tests.harness.cluster import ControlPlane
from tests.harness.doubles.ateapi import make_repository
from tests.harness.doubles.substrate import IMAGE_NAMES, Build, source_files
from tests.harness.operations import succeeded
from tests.harness.substrate.install import without_pods


@pytest.fixture
def cluster(request):
    return request.getfixturevalue("installed" if "installed" in request.fixturenames else "bare").cluster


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
