import pytest

from tests.harness.jr2.fixtures import instance  # noqa: F401
from tests.harness.jr2.owner import owner  # noqa: F401
from tests.harness.playbooks import ROOT


@pytest.fixture(scope="session")
def clean_programs():
    """The bin folder of the virtualenv `newest` or `oldest`, which hold only what the collection declares."""

    def folder(name):
        assert (ROOT / ".venv" / name / "installed").exists(), f"run `make .venv/{name}/installed` first"
        return ROOT / ".venv" / name / "bin"

    return folder
