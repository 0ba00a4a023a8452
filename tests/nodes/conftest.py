"""One cluster with nodes serves this tier. It ends with the tier, since even an idle one slows other tests."""

import pytest

from tests.harness.cluster import NodeCluster, why_no_nodes
from tests.harness.doubles import build_images


@pytest.fixture(scope="package")
def nodes():
    if reason := why_no_nodes():
        pytest.skip(f"the tier with real nodes cannot run: {reason}")
    with NodeCluster() as cluster:
        cluster.load_images(*build_images())
        yield cluster
