from tests.harness.registration.fixtures import sources  # noqa: F401
