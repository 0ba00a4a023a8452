from tests.harness.engine.fixtures import apply  # noqa: F401
