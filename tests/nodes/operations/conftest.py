from tests.harness.jr2.fixtures import instance  # noqa: F401
from tests.harness.jr2.owner import owner  # noqa: F401
