import pytest

from .instance import Instance


@pytest.fixture
def instance(cluster, kube):
    return Instance(cluster, kube)
