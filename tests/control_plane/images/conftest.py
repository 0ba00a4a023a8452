import pytest

from tests.harness.jr2.fixtures import by_folder, instance  # noqa: F401
from tests.harness.programs.registry import running_registry


@pytest.fixture
def registry(tmp_path):
    with running_registry(tmp_path / "registry") as running:
        yield running
