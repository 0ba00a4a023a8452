import pytest

from tests.jr2.instance import Instance
from tests.support.playbooks import ROOT


@pytest.fixture
def instance(cluster, kube):
    return Instance(cluster, kube)


@pytest.fixture(scope="session")
def clean_programs():
    """The bin folder of the virtualenv `newest` or `oldest`, which hold only what the collection declares."""

    def folder(name):
        assert (ROOT / ".venv" / name / "installed").exists(), f"run `make .venv/{name}/installed` first"
        return ROOT / ".venv" / name / "bin"

    return folder
