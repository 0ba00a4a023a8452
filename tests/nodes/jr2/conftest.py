from tests.harness.jr2.fixtures import by_folder, instance  # noqa: F401
