import pytest

from tests.jr2.conftest import by_folder, instance  # noqa: F401
from tests.tools.registry import running_registry


@pytest.fixture
def registry(tmp_path):
    with running_registry(tmp_path / "registry") as running:
        yield running
